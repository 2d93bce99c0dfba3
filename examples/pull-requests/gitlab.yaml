# Add to .gitlab-ci.yml, and set STOWAGE_GIT to your copy of Stowage, as https://HOST/PATH.git#COMMIT.
# The runner must allow user namespaces, which Docker's default profile does not.
stowage:
  image: node:22-alpine
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    # For Flux, add its command too.
    - apk add --no-cache git bubblewrap helm kustomize
    # Outside the checkout, whose .npmrc is the merge request's.
    - (cd / && npm install --global "git+$STOWAGE_GIT")
  script:
    - stowage plan --gitops . --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o markdown > plan.md || status=$?
    - cat plan.md
    - exit "${status:-0}"
  # A doubt shows as a warning. Remove this to have it block the merge.
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    expose_as: Stowage
    paths: [plan.md]

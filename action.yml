name: Stowage
description: Say what a pull request would do to every disk once Argo CD or Flux syncs it, in one comment.
inputs:
  path:
    description: The checkout of the pull request, with its base fetched.
    default: .
  flags:
    description: More flags for `stowage plan`, one to a line, such as --root=clusters/live.
    default: ""
  name:
    description: Tells this comment from others, where a pull request is previewed for several clusters.
    default: plan
  fail-on:
    description: "`doubt` fails the step unless the change is safe. `loss` lets a doubt pass."
    default: doubt
  token:
    description: It must be allowed to write to pull requests.
    default: ${{ github.token }}
outputs:
  status:
    description: The exit status of `stowage plan`.
    value: ${{ steps.plan.outputs.status }}
  sarif:
    description: The path of the report as SARIF.
    value: ${{ steps.plan.outputs.sarif }}
runs:
  using: composite
  steps:
    # Both run in the action's own folder, since npm takes settings from the folder that it runs in.
    - shell: bash
      working-directory: ${{ github.action_path }}
      run: npm run --silent setup
    - id: plan
      shell: bash
      working-directory: ${{ github.action_path }}
      run: node --import tsx tools/action/main.ts
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_TOKEN: ${{ inputs.token }}

# Save as .github/workflows/stowage.yaml, and put in the owner and commit of your copy of Stowage.
name: Stowage
on: pull_request
permissions:
  contents: read
  pull-requests: write
  security-events: write
concurrency:
  group: stowage-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  plan:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The runner has Helm and Kustomize. Only Flux's users need this step.
      - uses: fluxcd/flux2/action@v2.8.0
      - name: Allow a sandbox
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - id: stowage
        uses: OWNER/stowage@COMMIT
      - if: ${{ !cancelled() && steps.stowage.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.stowage.outputs.sarif }}

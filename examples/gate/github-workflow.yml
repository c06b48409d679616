# Save as .github/workflows/podledger.yml, and put in your own copy of podledger and your own folders.
name: podledger
on: [pull_request, merge_group]
permissions:
  contents: read # to check out a private repository, and to fetch the base
  pull-requests: write # for the comment
jobs:
  podledger:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v7
    - uses: your-org/podledger@main
      with:
        sources: manifests/
        state: cluster/state.json

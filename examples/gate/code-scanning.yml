# For a repository with code scanning. Save it in .github/workflows/, and put in your own git URL and folders.
name: podledger code scanning
on:
  pull_request:
  push:
    branches: [main]
permissions:
  security-events: write
  # A private repository needs these two as well.
  actions: read
  contents: read
jobs:
  podledger:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v7
    - uses: actions/setup-python@v7
      with:
        python-version: "3.11"
    - run: pip install "git+https://example.invalid/your-org/podledger.git@main"
    - run: podledger check manifests/ --state cluster/state.json --fetch -o sarif --fail-on never > podledger.sarif
    - uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: podledger.sarif

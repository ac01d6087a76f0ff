# Runs every test and linter, as `.ci/run` does on a developer's machine, and the tests on macOS too.
name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    # `.ci/run` needs Debian and root.
    container:
      image: rust:1.95-bookworm
      # Without an init process, nothing would reap Bazel's servers or the tests' orphans.
      options: --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install what the image lacks
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends python3-venv
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust, and the GNU tools with which the tests make their files
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
          brew install coreutils gnu-sed
          for package in coreutils gnu-sed; do
            echo "$(brew --prefix "$package")/libexec/gnubin" >> "$GITHUB_PATH"
          done
      - run: tools/test --no-fail-fast

# For each version tag, builds a release with tools/release, tries it on real machines, and publishes it.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Not 1.95, whose optimiser can miscompile (rust-lang/rust#158206).
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: tools/release --tag "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: target/dist

  try:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: target/dist
      - run: python -m pip install --no-index --find-links target/dist/wheels bzlgen
      - run: bzlgen combine --package shapes :circle_test :square_test | python -
        working-directory: examples/consumer
      - run: bzlgen test
        working-directory: tests/macros

  github:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes files/* wheels/*

  pypi:
    needs: github
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels

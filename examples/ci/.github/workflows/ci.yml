# The jobs come from ci.bzl, so adding a build needs no change here.
name: Builds

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: builds-${{ github.ref }}
  cancel-in-progress: ${{ github.ref != 'refs/heads/main' }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      builds: ${{ steps.builds.outputs.list }}
    steps:
      - uses: actions/checkout@v5
        with:
          # A merge base needs the history of both branches.
          fetch-depth: 0
      - &install
        name: Install bzlgen
        uses: OWNER/REPO@v0.1.0 # The address of bzlgen, at the tag of a release.
        with:
          commands: none
      - run: bzlgen ci check
      - id: builds
        # The assignment has a line of its own so that a refused matrix fails the step.
        run: |
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            list=$(bzlgen ci matrix --group presubmit --affected "origin/$GITHUB_BASE_REF...HEAD")
          else
            list=$(bzlgen ci matrix --group presubmit --group continuous)
          fi
          echo "list=$list" >> "$GITHUB_OUTPUT"

  build:
    needs: plan
    # A change may affect no build, and GitHub rejects an empty matrix.
    if: needs.plan.outputs.builds != '[]'
    strategy:
      fail-fast: false
      matrix:
        job_info: ${{ fromJSON(needs.plan.outputs.builds) }}
    name: ${{ matrix.job_info.name }}
    runs-on: ${{ matrix.job_info.pool }}
    container: ${{ matrix.job_info.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          path: openxla/xla
          fetch-depth: 0
      - uses: actions/checkout@v5
        if: matrix.job_info.repo != 'openxla/xla'
        with:
          repository: ${{ matrix.job_info.repo }}
          path: ${{ matrix.job_info.repo }}
      - *install
      - working-directory: ${{ matrix.job_info.repo }}
        env:
          BUILD_NAME: ${{ matrix.job_info.name }}
        run: |
          builds="$GITHUB_WORKSPACE/openxla/xla/ci.bzl"
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            bzlgen ci run --file "$builds" "$BUILD_NAME" --affected "origin/$GITHUB_BASE_REF...HEAD"
          else
            bzlgen ci run --file "$builds" "$BUILD_NAME"
          fi

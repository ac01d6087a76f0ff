name: bzlgen
description: Check a Bazel workspace, test its macros, show what a pull request changes, and run the tests that it affects.

inputs:
  commands:
    description: What to run, out of fetch, check, test, diff, audit and affected. With `none`, bzlgen is only installed.
    default: fetch check test diff affected
  workspace:
    description: The folder of the Bazel workspace.
    default: .
  targets:
    description: Target patterns, with spaces or line breaks between them.
    default: //...
  base:
    description: The revision that the change is based on. By default, the base of the pull request or of the merge queue.
    default: ${{ github.event.merge_group.base_sha }}
  config:
    description: A config of .bazelrc under which to pick and run the tests.
  bazel:
    description: The command that runs Bazel, with any startup options.
    default: bazel
  download-url:
    description: The folder that serves the release's files, if it is not GitHub's release.
  binary:
    description: The path of a bzlgen binary, to use in place of a release.

runs:
  using: composite
  steps:
    - id: install
      name: Install bzlgen
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download-url }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    - name: Cache the store of fetch
      if: contains(inputs.commands, 'fetch')
      uses: actions/cache@v5
      with:
        path: ${{ steps.install.outputs.store }}
        key: ${{ steps.install.outputs.cache-prefix }}${{ hashFiles('**/*MODULE.bazel', '**/MODULE.bazel.lock', '**/WORKSPACE*', '**/.bazelversion') }}
        restore-keys: ${{ steps.install.outputs.cache-prefix }}
    - name: Run bzlgen
      shell: bash
      working-directory: ${{ inputs.workspace }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BAZEL: ${{ inputs.bazel }}
        INPUT_COMMANDS: ${{ inputs.commands }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TARGETS: ${{ inputs.targets }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"

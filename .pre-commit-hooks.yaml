# Hooks for pre-commit, described in docs/adopting.md. An edit to one file can break a package that
# it is not in, so each hook looks at the whole workspace and takes no file names.
- id: bzlgen-check
  name: bzlgen check
  description: Find what Bazel would refuse after loading. Installs the released wheel.
  entry: bzlgen check
  language: python
  files: '(^|/)(BUILD|WORKSPACE|bzlgen\.toml)$|\.(bazel|bazelignore|bazelrc|bazelversion|bzl|bzlmod|scl)$'
  pass_filenames: false

- id: bzlgen-test
  name: bzlgen test
  description: Run the tests of macros, and check their snapshots. Installs the released wheel.
  entry: bzlgen test
  language: python
  files: '(^|/)(BUILD|WORKSPACE|bzlgen\.toml)$|\.(bazel|bazelignore|bazelrc|bazelversion|bzl|bzl\.snap|bzlmod|scl)$'
  pass_filenames: false

- id: bzlgen-check-system
  name: bzlgen check
  description: Find what Bazel would refuse after loading. Uses the bzlgen on PATH.
  entry: bzlgen check
  language: system
  files: '(^|/)(BUILD|WORKSPACE|bzlgen\.toml)$|\.(bazel|bazelignore|bazelrc|bazelversion|bzl|bzlmod|scl)$'
  pass_filenames: false

- id: bzlgen-test-system
  name: bzlgen test
  description: Run the tests of macros, and check their snapshots. Uses the bzlgen on PATH.
  entry: bzlgen test
  language: system
  files: '(^|/)(BUILD|WORKSPACE|bzlgen\.toml)$|\.(bazel|bazelignore|bazelrc|bazelversion|bzl|bzl\.snap|bzlmod|scl)$'
  pass_filenames: false

bcr_test_module:
  module_path: examples/consumer
  matrix:
    platform: [ubuntu2204]
    bazel: [7.x, 9.x]
  tasks:
    # The other targets run the binary, which needs cargo or BZLGEN_BINARY.
    wrapper:
      name: Load the macros and run a wrapped test
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: ["//shapes:wrapped_circle_test"]

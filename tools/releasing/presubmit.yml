bcr_test_module:
  module_path: examples/consumer
  matrix:
    platform: [ubuntu2404, macos_arm64]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    consumer:
      name: Download the binary, and run combined and wrapped tests
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: ["//..."]

"""The process that Bazel starts. It imports nothing of the members, so it outlives any of them."""

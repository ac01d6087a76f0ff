"""The binaries of this release. `tools/release` fills this file in, so a checkout has none."""

# Each key is a system, as `OS-CPU` in the words of @platforms. Its value holds arguments for `http_archive`.
ARCHIVES = {}

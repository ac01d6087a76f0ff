#!/usr/bin/env bash
# Puts bzlgen on the PATH of a GitHub job, and says where the store of `fetch` is. action.yml describes the inputs.
set -euo pipefail

fail() {
  echo "error: $1" >&2
  exit 1
}

# Prints a field of the package in the action's own Cargo.toml, so that the binary is of the action's version.
package_field() {
  sed -n "/^\[package\]/,/^\$/ s/^$1 = \"\(.*\)\"\$/\1/p" "$GITHUB_ACTION_PATH/Cargo.toml"
}

system_name() {
  case "$RUNNER_OS-$RUNNER_ARCH" in
    Linux-X64) echo linux-x86_64 ;;
    Linux-ARM64) echo linux-aarch64 ;;
    macOS-X64) echo macos-x86_64 ;;
    macOS-ARM64) echo macos-aarch64 ;;
    # Windows on Arm runs x86-64 programs.
    Windows-X64 | Windows-ARM64) echo windows-x86_64 ;;
    *) fail "bzlgen has no release for $RUNNER_OS on $RUNNER_ARCH; build it, and give its path as the input \`binary\`" ;;
  esac
}

sha256() {
  if [ "$RUNNER_OS" = macOS ]; then shasum -a 256; else sha256sum; fi | cut -c 1-64
}

# Downloads the release into the current folder, and leaves its binary in `bin`.
download() {
  local version system name archive url file
  version=$(package_field version)
  system=$(system_name)
  name="bzlgen-$version-$system"
  archive="$name.tar.gz"
  if [ "$RUNNER_OS" = Windows ]; then archive="$name.zip"; fi
  url=${INPUT_DOWNLOAD_URL:-"$(package_field repository)/releases/download/v$version"}
  if [[ $url == */OWNER/REPO/* ]]; then
    fail "this copy of bzlgen has no address yet; give the input \`download-url\` or \`binary\`"
  fi

  for file in SHA256SUMS "$archive"; do
    curl --fail --silent --show-error --location --retry 3 --output "$file" "${url%/}/$file" ||
      fail "cannot download $file; the action must be used at the tag of a release"
  done
  grep -qxF "$(sha256 <"$archive")  $archive" SHA256SUMS || fail "$archive does not have the checksum in SHA256SUMS"
  if [ "$RUNNER_OS" = Windows ]; then unzip -qo "$archive"; else tar -xzf "$archive"; fi
  mv "$name/bzlgen$suffix" bin
}

home="$RUNNER_TEMP/bzlgen"
suffix=
if [ "$RUNNER_OS" = Windows ]; then suffix=.exe; fi
mkdir -p "$home/bin"
if [ -n "${INPUT_BINARY:-}" ]; then
  cp "$INPUT_BINARY" "$home/bin/bzlgen$suffix"
  # A file that comes from an artifact has lost its mode.
  chmod +x "$home/bin/bzlgen$suffix"
else
  cd "$home"
  download
fi
version=$("$home/bin/bzlgen$suffix" --version)
echo "installed $version"

store=${BZLGEN_STORE:-"$home/store"}
echo "$home/bin" >>"$GITHUB_PATH"
echo "BZLGEN_STORE=$store" >>"$GITHUB_ENV"
echo "store=$store" >>"$GITHUB_OUTPUT"
echo "cache-prefix=${version// /-}-$RUNNER_OS-$RUNNER_ARCH-" >>"$GITHUB_OUTPUT"

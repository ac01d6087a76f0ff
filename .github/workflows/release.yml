# Drafts a release for each version tag: a Linux x86-64 binary, the source archive, and their checksums.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write

jobs:
  release:
    # The binary needs a glibc at least as new as its builder's.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Test
        run: tools/test
      - name: Build
        run: cargo build --locked --release
      - name: Check that the tag is the crate's version
        run: test "$(target/release/bzlgen --version)" = "bzlgen ${GITHUB_REF_NAME#v}"
      - name: Package
        run: |
          name="bzlgen-${GITHUB_REF_NAME#v}"
          mkdir target/dist
          cp target/release/bzlgen "target/dist/$name-linux-x86_64"
          git archive --prefix "$name/" --output "target/dist/$name.tar.gz" HEAD
          cd target/dist
          sha256sum "$name-linux-x86_64" "$name.tar.gz" > SHA256SUMS
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/dist/*

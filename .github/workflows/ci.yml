name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    name: ${{ matrix.script }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - script: test
          - script: test-install
          - script: test-spark
          - script: test-arm
            packages: qemu-user g++-aarch64-linux-gnu
          - script: test-windows
            packages: wine wine64 g++-mingw-w64-x86-64-win32
          - script: release
            options: --url ${{ github.server_url }}/${{ github.repository }}
            packages: g++-mingw-w64-x86-64-win32
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.script == 'test-windows' || matrix.script == 'test-install'
        with:
          init-shell: none
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --component clippy,rustfmt && rustup default 1.95.0
      - name: Install system packages
        if: matrix.packages
        env:
          PACKAGES: ${{ matrix.packages }}
        run: sudo apt-get update && xargs sudo apt-get install --yes --no-install-recommends <<< "$PACKAGES"
      - uses: actions/cache@v4
        with:
          path: |
            .cache
            ~/.cargo/registry
            ~/.m2/repository
          key: ${{ matrix.script }}-${{ hashFiles('Cargo.lock', 'java/**/pom.xml', 'kernels/**', 'scripts/*.txt') }}
          restore-keys: ${{ matrix.script }}-
      - run: scripts/${{ matrix.script }} ${{ matrix.options }}
      - uses: actions/upload-artifact@v4
        if: matrix.script == 'release'
        with:
          name: release
          path: |
            target/repository
            target/archives

  attach:
    name: attach to a release
    if: startsWith(github.ref, 'refs/tags/v')
    needs: run
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          version=${GITHUB_REF_NAME#v}
          # This fails if the tag is not the version that was built.
          ls "repository/nd4jrs/nd4j-cuda-rs/$version"
          tar -czf "archives/nd4j-cuda-rs-$version-repository.tar.gz" repository
          (cd archives && sha256sum nd4j-* > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes archives/*

name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        # The oldest runners, since a binary needs a glibc as new as the one that it was linked with.
        include:
          - { runner: ubuntu-22.04, arch: amd64, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, arch: arm64, target: aarch64-unknown-linux-gnu }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      ARCH: ${{ matrix.arch }}
      NAME: runproof-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: Check that the tag names this version
        run: diff <(target/release/runproof --version | cut -d ' ' -f 2) <(echo "${GITHUB_REF_NAME#v}")
      - name: Build the Debian package
        run: packaging/deb.sh target/release/runproof "$ARCH" dist
      - name: Build the tarball, from the same files
        run: |
          dpkg-deb --extract dist/*.deb "$RUNNER_TEMP/package"
          mv "$RUNNER_TEMP/package/usr" "$RUNNER_TEMP/$NAME"
          tar -czf "dist/$NAME.tar.gz" --owner=0 --group=0 --sort=name -C "$RUNNER_TEMP" "$NAME"
      - name: Install the package, and run a job outside the checkout
        run: |
          sudo dpkg --install dist/*.deb
          cd "$RUNNER_TEMP"
          /usr/bin/runproof bench --runs 5 'sleep 0.01' 'sleep 0.02'
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.arch }}
          path: dist
          if-no-files-found: error
  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: { merge-multiple: true }
      - run: sha256sum -- *.deb *.tar.gz >SHA256SUMS
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" ./*.deb ./*.tar.gz SHA256SUMS

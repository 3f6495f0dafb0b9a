# A tag such as v1.2.3 becomes a draft release, with the executables, the npm package and their checksums.
name: release
on:
  push:
    tags: ['v*']
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      FILE: release/kubeproof-linux-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: '20.20' }
      - run: npm ci
      - run: npm run executable -- "$FILE"
      - name: Check that the tag names this version
        run: test "v$("$FILE" --version)" = "$GITHUB_REF_NAME"
      - run: sudo apt-get update && sudo apt-get install -y iproute2 nftables
      - name: Try the executable on the mocks
        uses: ./
        with:
          executable: ${{ env.FILE }}
          args: run csi nft tls
      - name: Add what is the same for every machine
        if: matrix.arch == 'amd64'
        run: |
          "$FILE" licenses > release/LICENSES.txt
          npm pack --pack-destination release
      - uses: actions/upload-artifact@v4
        with: { name: '${{ matrix.arch }}', path: release }
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: sha256sum kubeproof-* LICENSES.txt > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --title "$GITHUB_REF_NAME" --notes 'See CHANGELOG.md.' ./*
        env:
          GH_TOKEN: ${{ github.token }}

name: Release

on: workflow_dispatch

# Two runs at once would pick the same patch number.
concurrency: release

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.next.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - id: next
        run: |
          version=$(node scripts/version.mjs)
          echo "version=$version" >> "$GITHUB_OUTPUT"

  build:
    needs: version
    # Native modules and V8's code cache belong to one platform, so each is built on its own.
    strategy:
      matrix:
        include:
          - { target: linux_amd64, runner: ubuntu-24.04 }
          - { target: linux_arm64, runner: ubuntu-24.04-arm }
          - { target: darwin_amd64, runner: macos-15-intel }
          - { target: darwin_arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      BEZALEL_BUILD_VERSION: ${{ needs.version.outputs.version }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - run: npm run build:binary
      - run: npx vitest run --config test/shipped/vitest.config.ts test/shipped/binary.check.ts
      - name: Archive
        run: |
          cp LICENSE README.md release/
          tar -czf "bezalel_${BEZALEL_BUILD_VERSION}_${TARGET}.tar.gz" -C release bezalel LICENSE README.md
        env:
          # Keeps macOS's ._ files out of the archive.
          COPYFILE_DISABLE: "1"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: bezalel_*.tar.gz
          if-no-files-found: error

  publish:
    needs: [version, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Tag and publish
        run: |
          sha256sum bezalel_*.tar.gz > checksums.txt
          gh release create "$TAG" --target "$GITHUB_SHA" --title "$TAG" --generate-notes bezalel_*.tar.gz checksums.txt
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: v${{ needs.version.outputs.version }}

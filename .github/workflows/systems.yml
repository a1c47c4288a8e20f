# Builds yard on each system and tries its terminals there. The whole suite is scripts/test, on Linux.
name: Systems

on:
  push:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release
          retention-days: 3

  system:
    name: ${{ matrix.target }}
    needs: release
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: linux-arm64 }
          - { runner: macos-15, target: darwin-arm64 }
          - { runner: macos-15-intel, target: darwin-x64 }
          - { runner: windows-2025, target: windows-x64.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      # Scripts and migrations are built into the executable, and must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: oven-sh/setup-bun@v2
        with:
          bun-version-file: package.json
      - id: install
        run: bun install --frozen-lockfile --ignore-scripts
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist/release

      # Each of these runs whatever became of the one before, so that one push shows every fault.
      - name: Build
        run: bun scripts/build.ts
      - name: PTY contract, the part for every system
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: bun test --timeout 60000 ./test/host/pty/everywhere.test.ts
      - name: PTY contract, the part for POSIX
        if: ${{ !cancelled() && steps.install.outcome == 'success' && runner.os != 'Windows' }}
        run: bun test --timeout 60000 ./test/host/pty/contract.test.ts
      - name: Smoke test of this build
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: bun test --timeout 120000 ./e2e/running/smoke.test.ts
      - name: Smoke test of the cross-compiled release
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          TARGET: ${{ matrix.target }}
        run: |
          YARD_BINARY=$(echo dist/release/yard-*-"$TARGET")
          chmod +x "$YARD_BINARY"
          export YARD_BINARY
          bun test --timeout 120000 ./e2e/running/smoke.test.ts
      - name: Signatures are valid or absent
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          codesign --verify --verbose dist/release/yard-*-darwin-arm64
          said=$(codesign --verify dist/release/yard-*-darwin-x64 2>&1) || grep 'not signed at all' <<<"$said"
      - name: The launchd job keeps a shell through a restart
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          dist/yard service install --enable-shell >/dev/null
          SHELL_ID=$(dist/yard new)
          launchctl kickstart -k "gui/$(id -u)/yard.server"
          for _ in $(seq 30); do dist/yard status && break; sleep 1; done
          dist/yard show "$SHELL_ID" --json | jq -e '.state == "running"'
          dist/yard service remove
          dist/yard stop --all

# Runs the tests and the benchmark on real amd64 and arm64 CPUs, and keeps the benchmark's report.
name: Test and benchmark

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash # Naming it turns on pipefail.

jobs:
  test-and-bench:
    name: ${{ matrix.arch }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - arch: amd64
            runner: ubuntu-24.04
          - arch: arm64
            runner: ubuntu-24.04-arm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"

      - name: Install the emulators
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends qemu-user

      - name: Test
        run: make test

      # Ubuntu's Boost is too old to have Boost.Bloom.
      - name: Install Boost's headers
        id: boost
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: boost
          create-args: --channel conda-forge libboost-headers=1.91
          init-shell: none

      - name: Benchmark
        env:
          BOOST: ${{ steps.boost.outputs.environment-path }}/include
        run: |
          lscpu >build/cpu.txt
          make --silent bench | tee build/bench.md "$GITHUB_STEP_SUMMARY"

      - name: Keep the report
        uses: actions/upload-artifact@v6
        with:
          name: bench-${{ matrix.arch }}
          path: |
            build/bench.md
            build/bench.txt
            build/cpu.txt
          if-no-files-found: error

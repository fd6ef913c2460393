# Each job is one ./dev command, on the system that those are written for.
name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  dev:
    name: ./dev ${{ matrix.command }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        command:
          [lint, test, opencl, docs, sanitize, baseline, arm, arm32, portable, windows, musl, macos, wheels, workflows]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      # The checkout belongs to another user than the container's.
      - run: git config --global --add safe.directory "$PWD"
      - run: ./dev ${{ matrix.command }}

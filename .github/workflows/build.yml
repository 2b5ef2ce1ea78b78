name: build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Linux x86-64
            os: ubuntu-24.04
            tasks: check
          - name: Linux x86-64, JDK 25
            os: ubuntu-24.04
            tasks: :core:test -PtestJdk="$JAVA_HOME_25_X64"
          - name: Linux aarch64
            os: ubuntu-24.04-arm
            tasks: cargoTest :core:test oracle
          - name: macOS aarch64
            os: macos-15
            tasks: cargoTest run oracle consumeGradle -Plibraries=host
          - name: Windows x86-64
            os: windows-2025
            tasks: cargoTest run oracle consumeGradle -Plibraries=host
          - name: Published packages
            os: ubuntu-24.04
            tasks: consumers
    steps:
      - uses: actions/checkout@v5
        with:
          # The source dependency clones this checkout.
          fetch-depth: 0
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          # The last is the default.
          java-version: |
            25
            17
          cache: gradle
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      - run: ./gradlew --continue ${{ matrix.tasks }}

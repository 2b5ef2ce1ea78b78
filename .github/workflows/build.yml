name: build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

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
      - uses: ./.github/actions/tools
      - run: ./gradlew --continue ${{ matrix.tasks }}

  # The jobs below make a release's libraries once, run each on its own platform, and bundle those files.
  library:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        platform: [linux-x86_64, linux-aarch64, linux-x86_64-musl, linux-aarch64-musl, macos-x86_64, macos-aarch64, windows-x86_64]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - run: ./gradlew libraries -Plibraries=${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: library-${{ matrix.platform }}
          path: build/libraries

  package:
    needs: library
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v5
        with:
          pattern: library-*
          merge-multiple: true
          path: build/prebuilt
      - run: python tests/release/check_bundle.py -Pprebuilt=build/prebuilt
      - run: cp java/core/build/portable/"tandem-$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml).jar" build/tandem.jar
      - uses: actions/upload-artifact@v4
        with:
          name: jar
          path: build/tandem.jar

  self-test:
    needs: package
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    steps:
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/download-artifact@v5
        with:
          name: jar
      - run: java -jar tandem.jar doctor --self-test
      - name: The same on Alpine
        if: runner.os == 'Linux'
        run: docker run --rm -v "$PWD:/jar" eclipse-temurin:21-jre-alpine java -jar /jar/tandem.jar doctor --self-test

  bundle:
    if: github.event_name == 'workflow_dispatch'
    needs: [build, self-test]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v5
        with:
          pattern: library-*
          merge-multiple: true
          path: build/prebuilt
      - run: ./gradlew centralBundle -Pprebuilt=build/prebuilt
        env:
          ORG_GRADLE_PROJECT_signingKey: ${{ secrets.SIGNING_KEY }}
          ORG_GRADLE_PROJECT_signingPassword: ${{ secrets.SIGNING_PASSWORD }}
          ORG_GRADLE_PROJECT_developerName: ${{ vars.DEVELOPER_NAME }}
          ORG_GRADLE_PROJECT_developerEmail: ${{ vars.DEVELOPER_EMAIL }}
          ORG_GRADLE_PROJECT_namespace: ${{ vars.NAMESPACE }}
          ORG_GRADLE_PROJECT_projectUrl: ${{ github.server_url }}/${{ github.repository }}
          ORG_GRADLE_PROJECT_scmUrl: ${{ github.server_url }}/${{ github.repository }}
          ORG_GRADLE_PROJECT_scmConnection: scm:git:${{ github.server_url }}/${{ github.repository }}.git
      - uses: actions/upload-artifact@v4
        with:
          name: central-bundle
          path: build/tandem-*-central.zip

name: tools
description: Installs the JDKs, Python and Rust that the build needs.

runs:
  using: composite
  steps:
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
      shell: bash

# What the tests, the benchmarks and the linters need on top of ../environment.yml.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu*
  - gtest
  - gmock
  - rapidcheck
  - benchmark
  - pytest>=8.4
  - pytest-xdist
  - shellcheck
  - numpy
  - h5py
  - pandas
  - jsonschema
  - ruff
  - mypy
  - clang-format=22
  - clang-tools=22
  # For the headers that clang-tidy needs, and for libFuzzer.
  - clang-22

# All that building and testing need, for a system whose ANTLR tool and runtime do not match. See docs/install.md.
# antlr-cpp-runtime overwrites the files of gtest with older ones, so follow it with
# `micromamba install --force-reinstall gtest`. conda-forge has no Chart.js, so also run
# `npm install --global chart.js@3.9.1`.
name: tir2cl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - antlr=4.13.1
  - antlr-cpp-runtime=4.13.1
  - cli11
  - cmake>=3.25
  - cxx-compiler
  - fmt
  - gtest
  - mimalloc
  - nanobind
  - ninja
  - nlohmann_json
  - nodejs
  - numpy
  - ocl-icd
  - opencl-headers
  - pip
  - pocl
  - pytest
  - python>=3.10
  - rapidcheck
  - scikit-build-core
  - xxhash
  - zlib

# What a function should give, and how fast it runs.
tir2cl_library(reference
  SOURCES
    argument_file.cpp
    compare.cpp
    comparisons.cpp
    fitting.cpp
    inputs.cpp
    interpret.cpp
    reference.cpp
    timing.cpp
  LINKS tir2cl_compiler tir2cl_verify tir2cl_runtime)
target_link_libraries(tir2cl_reference PRIVATE nlohmann_json::nlohmann_json)

# `check`, `diff` and `bench`.
tir2cl_library(check
  SOURCES
    arbiter.cpp
    bench.cpp
    check.cpp
    culprit.cpp
    devices.cpp
    diff.cpp
    distribution.cpp
    hints.cpp
    implementation.cpp
    opencl_text.cpp
    probes.cpp
    report_data.cpp
    report_text.cpp
    sizes.cpp
    witness.cpp
  LINKS tir2cl_reference)

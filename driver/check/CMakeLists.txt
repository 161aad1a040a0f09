# What a function should give, and how fast it runs. 
tir2cl_library(reference
  SOURCES
    compare.cpp
    inputs.cpp
    integer_roles.cpp
    interpret.cpp
    reference.cpp
    timing.cpp
  LINKS tir2cl_compiler tir2cl_interpreter tir2cl_runtime)

# `check`, `diff` and `bench`.
tir2cl_library(check
  SOURCES
    bench.cpp
    check.cpp
    culprit.cpp
    devices.cpp
    diff.cpp
    implementation.cpp
    report_data.cpp
    report_text.cpp
  LINKS tir2cl_reference)

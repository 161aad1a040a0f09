# What a function should give, and how fast it runs. Needs no compiler.
tir2cl_library(reference
  SOURCES
    compare.cpp
    inputs.cpp
    integer_roles.cpp
    interpret.cpp
    reference.cpp
    timing.cpp
  LINKS tir2cl_interpreter tir2cl_runtime)

add_subdirectory(interpreter)

# What can be known of a function from its IR: where its data flows, and whether another has the same formula.
tir2cl_library(verify
  SOURCES
    dataflow.cpp
    equivalence/changes.cpp
    equivalence/encoding.cpp
    equivalence/exact.cpp
    equivalence/field.cpp
    equivalence/fingerprint.cpp
    equivalence/one_group.cpp
    roles.cpp
    widen.cpp
  LINKS tir2cl_interpreter)

# As for the interpreter's own operations: registers change type, and the loops over lanes must become vector code.
set_source_files_properties(equivalence/field.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-strict-aliasing")

# What a function should give: made-up inputs, tolerances, and the search for an input that shows a difference.
tir2cl_library(reference
  SOURCES
    comparison/arbiter.cpp
    comparison/compare.cpp
    comparison/comparisons.cpp
    comparison/interpret.cpp
    comparison/reference.cpp
    comparison/witness.cpp
    inputs/cost.cpp
    inputs/distribution.cpp
    inputs/fitting.cpp
    inputs/hints.cpp
    inputs/inputs.cpp
    inputs/opencl_text.cpp
    inputs/probes.cpp
    inputs/sizes.cpp
    inputs/thresholds.cpp
  LINKS tir2cl_verify tir2cl_codegen tir2cl_runtime)

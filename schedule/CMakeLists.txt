# How a stage becomes a kernel: actions, their lowering, and the cost model that chooses among them.
tir2cl_library(schedule
  SOURCES
    accuracy.cpp
    action.cpp
    algorithms.cpp
    cache_layout.cpp
    combining.cpp
    cost_model.cpp
    counters.cpp
    estimator.cpp
    features.cpp
    footprint.cpp
    fusion.cpp
    layouts.cpp
    lower.cpp
    machine.cpp
    nest.cpp
    planner.cpp
    prefetching.cpp
    problem.cpp
    sizes.cpp
    space.cpp
    splitting.cpp
    staging.cpp
    wide_reads.cpp
    workload.cpp
  LINKS tir2cl_attention tir2cl_graph)

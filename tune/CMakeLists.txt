# What `tune` found, and how kernels are timed. Compiling and checking use these too.
tir2cl_library(records SOURCES records.cpp timing.cpp LINKS tir2cl_frontend tir2cl_runtime tir2cl_verify)
target_link_libraries(tir2cl_records PRIVATE nlohmann_json::nlohmann_json)

# The search on a device.
tir2cl_library(search
  SOURCES
    accuracy.cpp
    attention_inputs.cpp
    attention_search.cpp
    function_tuner.cpp
    group_search.cpp
    kernels.cpp
    pace.cpp
    proving.cpp
    scout.cpp
    search.cpp
    stage_search.cpp
    testbed.cpp
    tiling_search.cpp
    whole_check.cpp
    workers.cpp
  LINKS tir2cl_records tir2cl_reference tir2cl_schedule)

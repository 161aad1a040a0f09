tir2cl_test(runtime
  SOURCES
    arena_test.cpp
    cache_test.cpp
    constants_test.cpp
    device_test.cpp
    formats_test.cpp
    function_test.cpp
    guard_zones_test.cpp
    plan_test.cpp
  LINKS tir2cl_runtime)
add_dependencies(runtime_test tir2cl-runner)

tir2cl_test(adreno SOURCES listing_test.cpp LINKS tir2cl_adreno)

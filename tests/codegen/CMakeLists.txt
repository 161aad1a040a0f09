find_package(rapidcheck REQUIRED)
tir2cl_test(codegen
  SOURCES
    bounds_test.cpp
    compiling.cpp
    lowering_test.cpp
    opencl_test.cpp
    optimize_test.cpp
    scheduled_test.cpp
    simplify_test.cpp
    tune_test.cpp
  LINKS tir2cl_tune rapidcheck)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/seed.cmake)

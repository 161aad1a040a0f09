find_package(rapidcheck REQUIRED)
add_library(tir2cl_compiling STATIC compiling.cpp examples.cpp)
target_compile_options(tir2cl_compiling PRIVATE -O0)
target_link_libraries(tir2cl_compiling PUBLIC tir2cl_check GTest::gmock)

tir2cl_test(codegen
  SOURCES
    all_reduce_test.cpp
    barriers_test.cpp
    bounds_test.cpp
    golden_test.cpp
    lowering_test.cpp
    meaning_test.cpp
    opencl_test.cpp
    optimize_test.cpp
    passes_test.cpp
    scheduled_test.cpp
    simplify_test.cpp
  LINKS tir2cl_compiling rapidcheck)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/seed.cmake)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME codegen.passes_page COMMAND Python3::Interpreter -B -m unittest test_passes_page
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(codegen.passes_page PROPERTIES
  ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/ship")

set(renew ${CMAKE_COMMAND} -E env TIR2CL_RENEW_GOLDEN=1)
add_custom_target(renew-golden
  COMMAND ${renew} $<TARGET_FILE:codegen_test> --gtest_filter=*Golden*
  COMMAND ${renew} $<TARGET_FILE:schedule_test> --gtest_filter=*Golden*
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS codegen_test schedule_test
  VERBATIM)

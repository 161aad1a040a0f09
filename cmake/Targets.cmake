# tir2cl_library(NAME SOURCES ... [LINKS ...]) adds the static library tir2cl_NAME.
# Headers are included by their path from the project's root.
function(tir2cl_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_library(tir2cl_${name} STATIC ${ARG_SOURCES})
  target_include_directories(tir2cl_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(tir2cl_${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(tir2cl_${name} PUBLIC ${ARG_LINKS})
endfunction()

# tir2cl_test(NAME SOURCES ... LINKS ...) adds the GoogleTest program NAME_test.
function(tir2cl_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Test bodies are short, so compile time matters more than their speed.
  target_compile_options(${name}_test PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
  target_link_libraries(${name}_test PRIVATE ${ARG_LINKS} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST)
endfunction()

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

# The system and processor that this build is for, as in android-aarch64.
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" TIR2CL_MACHINE)

# tir2cl_runners(NAME LIBRARY) adds the runner twice, from the code in LIBRARY: as the program NAME, and as NAME.so,
# which TVM's RPC servers load. The targets are tir2cl-runner and tir2cl-runner-library.
function(tir2cl_runners name library)
  add_executable(tir2cl-runner ${PROJECT_SOURCE_DIR}/runtime/remote/runner_main.cpp)
  add_library(tir2cl-runner-library MODULE ${PROJECT_SOURCE_DIR}/runtime/remote/runner_library.cpp)
  target_compile_definitions(tir2cl-runner PRIVATE
    TIR2CL_MACHINE="${TIR2CL_MACHINE}" TIR2CL_VERSION="${PROJECT_VERSION}")
  # The library shares its process with TVM's symbols, and a driver's threads may outlive its session.
  set(exports ${PROJECT_SOURCE_DIR}/runtime/remote/runner_library.exports)
  target_link_options(tir2cl-runner-library PRIVATE -Wl,--version-script=${exports} -Wl,-z,nodelete)
  foreach(target tir2cl-runner tir2cl-runner-library)
    target_link_libraries(${target} PRIVATE ${library})
    set_target_properties(${target} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endforeach()
  add_dependencies(tir2cl-runner tir2cl-runner-library)
endfunction()

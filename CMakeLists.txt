cmake_minimum_required(VERSION 3.25)
project(tir2cl VERSION 0.1.0 LANGUAGES C CXX)

option(TIR2CL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TIR2CL_RUNNER_ONLY "Build only tir2cl-runner, needing no libraries on the machine that runs it" OFF)
option(TIR2CL_FUZZ "Build the fuzzers, which need clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Threads REQUIRED)
include(cmake/Targets.cmake)

if(TIR2CL_RUNNER_ONLY)
  include(cmake/RunnerOnly.cmake)
  return()
endif()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(support)
add_subdirectory(runtime)
add_subdirectory(ir)
add_subdirectory(grammar)
add_subdirectory(frontend)
add_subdirectory(codegen)
add_subdirectory(driver)
include(cmake/Install.cmake)

if(TIR2CL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(TIR2CL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Every build compiles the fuzzers into fuzz_test, which gives each of them a fixed series of mutations of its seeds.
# The presets `fuzz` and `fuzz-fast` also link each one with libFuzzer, as bin/NAME_fuzzer. CONTRIBUTING.md runs them.
tir2cl_library(mutate SOURCES mutate.cpp)
add_custom_target(fuzzers)

# The mutator's own branches say nothing about an input.
set(without_coverage $<$<BOOL:${TIR2CL_FUZZ}>:-fno-sanitize=all -fno-sanitize-coverage=inline-8bit-counters,pc-table>)
target_compile_options(tir2cl_mutate PRIVATE ${without_coverage})

# tir2cl_fuzzer(NAME [TEXT] LINKS ...) adds NAME_fuzzer.cpp. With TEXT, mutate.cpp replaces libFuzzer's mutations.
function(tir2cl_fuzzer name)
  cmake_parse_arguments(ARG "TEXT" "" "LINKS" ${ARGN})
  tir2cl_library(fuzz_${name} SOURCES ${name}_fuzzer.cpp LINKS ${ARG_LINKS})
  set(fuzzers ${fuzzers} tir2cl_fuzz_${name} PARENT_SCOPE)
  if(NOT TIR2CL_FUZZ)
    target_compile_options(tir2cl_fuzz_${name} PRIVATE -O0)
    return()
  endif()
  add_executable(${name}_fuzzer main.cpp)
  target_compile_definitions(${name}_fuzzer PRIVATE TIR2CL_FUZZER=${name} $<$<BOOL:${ARG_TEXT}>:TIR2CL_MUTATES_TEXT>)
  # main.cpp names the ends of the counters. If it had counters itself, clang would register none with libFuzzer.
  target_compile_options(${name}_fuzzer PRIVATE ${without_coverage})
  target_link_libraries(${name}_fuzzer PRIVATE tir2cl_fuzz_${name} tir2cl_mutate -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

tir2cl_fuzzer(compiler TEXT LINKS tir2cl_frontend tir2cl_codegen)
tir2cl_fuzzer(formats LINKS tir2cl_runtime)
tir2cl_fuzzer(meaning TEXT LINKS tir2cl_frontend tir2cl_graph tir2cl_interpreter tir2cl_random)
tir2cl_fuzzer(plan TEXT LINKS tir2cl_host)
tir2cl_fuzzer(profile TEXT LINKS tir2cl_frontend tir2cl_schedule)
tir2cl_fuzzer(protocol LINKS tir2cl_runtime)
tir2cl_fuzzer(records LINKS tir2cl_compiler)
tir2cl_fuzzer(relax TEXT LINKS tir2cl_frontend tir2cl_codegen)
tir2cl_fuzzer(tir LINKS tir2cl_frontend)
tir2cl_fuzzer(weights LINKS tir2cl_runtime)

find_package(GTest REQUIRED)
tir2cl_test(fuzz SOURCES fuzz_test.cpp relax_test.cpp LINKS ${fuzzers} tir2cl_mutate)
# Only so that clang-tidy has a command for this file.
tir2cl_library(fuzz_main SOURCES main.cpp)
target_compile_definitions(tir2cl_fuzz_main PRIVATE TIR2CL_FUZZER=compiler TIR2CL_MUTATES_TEXT)

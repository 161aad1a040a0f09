# cmake --preset fuzz && cmake --build --preset fuzz
# build-fuzz/bin/NAME_fuzzer -max_total_time=600 "$(mktemp -d)" [tests/fuzz/seeds/NAME]
add_custom_target(fuzzers)

# tir2cl_fuzzer(NAME LIBRARIES...) builds NAME_fuzzer.cpp.
function(tir2cl_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN} -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

tir2cl_fuzzer(compiler tir2cl_compiler tir2cl_random)
tir2cl_fuzzer(formats tir2cl_runtime)
tir2cl_fuzzer(plan tir2cl_host)
tir2cl_fuzzer(protocol tir2cl_runtime)
tir2cl_fuzzer(records tir2cl_compiler)
tir2cl_fuzzer(tir tir2cl_frontend)
tir2cl_fuzzer(weights tir2cl_runtime)

find_package(CLI11 REQUIRED)

add_executable(tir2cl
  adreno_report.cpp
  bench_command.cpp
  check_command.cpp
  comparing.cpp
  compile_command.cpp
  completion_command.cpp
  devices_command.cpp
  diff_command.cpp
  disasm_command.cpp
  fetch_command.cpp
  fmt_command.cpp
  host_command.cpp
  main.cpp
  option_groups.cpp
  precompile_command.cpp
  program_flags.cpp
  run_command.cpp
  terminal.cpp
  tune_command.cpp)
target_compile_options(tir2cl PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(tir2cl PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json
  tir2cl_adreno tir2cl_report tir2cl_tune tir2cl_check tir2cl_compiler tir2cl_runtime)
# Compiling is mostly making and dropping small nodes, and takes a third less time with mimalloc.
# A sanitizer needs its own allocator.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_package(mimalloc REQUIRED)
  target_link_libraries(tir2cl PRIVATE -Wl,--no-as-needed mimalloc)
  target_compile_definitions(tir2cl PRIVATE TIR2CL_MIMALLOC)
  target_sources(tir2cl PRIVATE allocation.cpp)
endif()
# CLI11 takes long to optimise, and runs once.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS TIR2CL_VERSION="${PROJECT_VERSION}")
add_dependencies(tir2cl tir2cl-runner)

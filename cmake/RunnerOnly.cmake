# For a build of tir2cl-runner alone, usually for another machine. All that it needs besides the C++ library are
# headers, so those of this machine's packages serve. They are linked into one directory, because a cross compiler
# must not see the rest of /usr/include.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed_headers)
file(MAKE_DIRECTORY ${borrowed})
foreach(header CL/cl.h fmt/core.h nlohmann/json.hpp xxhash.h)
  string(REGEX MATCH "^[^/]+" top ${header})
  find_path(TIR2CL_${top}_PARENT ${header} PATHS /usr/include /usr/local/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${TIR2CL_${top}_PARENT}/${top} ${borrowed}/${top} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${borrowed})

add_library(fmt::fmt INTERFACE IMPORTED)
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)

add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections -s)
add_subdirectory(support)
add_subdirectory(runtime)

# tir2cl looks beside itself for a runner of this name.
set_target_properties(tir2cl-runner PROPERTIES
  OUTPUT_NAME tir2cl-runner-${TIR2CL_MACHINE}
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/build/bin)

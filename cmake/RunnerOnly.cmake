# For a build of the runner alone, usually for another machine. Besides the C++ library it needs only the headers of
# OpenCL and xxHash, which are portable C, so those of this machine's packages serve. They are linked into one
# directory, because a cross compiler must not see the rest of /usr/include.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed_headers)
file(MAKE_DIRECTORY ${borrowed})
foreach(header CL/cl.h xxhash.h)
  string(REGEX MATCH "^[^/]+" top ${header})
  find_path(TIR2CL_${top}_PARENT ${header} PATHS /usr/include /usr/local/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${TIR2CL_${top}_PARENT}/${top} ${borrowed}/${top} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${borrowed})

add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections -s)

# All that goes onto a phone. These files use no library, and no call that bionic or musl lacks.
tir2cl_library(server
  SOURCES
    runtime/device_defaults.cpp
    runtime/device_info.cpp
    runtime/hash.cpp
    runtime/opencl/api.cpp
    runtime/opencl/binary_cache.cpp
    runtime/opencl/built_program.cpp
    runtime/opencl/discovery.cpp
    runtime/opencl/memory.cpp
    runtime/opencl/opencl_device.cpp
    runtime/remote/channel.cpp
    runtime/remote/server.cpp
    runtime/remote/settings.cpp
    runtime/types.cpp
    support/file.cpp
    support/memory.cpp
    support/parallel.cpp
  LINKS Threads::Threads ${CMAKE_DL_LIBS})

# tir2cl looks beside itself for a runner of this name.
set(TIR2CL_RUNNER_DIR ${PROJECT_SOURCE_DIR}/build/bin CACHE PATH "Where the runner goes")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${TIR2CL_RUNNER_DIR})
tir2cl_runners(tir2cl-runner-${TIR2CL_MACHINE} tir2cl_server)

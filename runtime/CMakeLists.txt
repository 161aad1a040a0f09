# Plans, tensors and file formats: what the compiler needs too.
tir2cl_library(plan
  SOURCES
    arguments.cpp
    device_info.cpp
    device_profile.cpp
    hash.cpp
    json.cpp
    npy.cpp
    plan.cpp
    plan_json.cpp
    precompiled.cpp
    program.cpp
    scalar.cpp
    schedule.cpp
    seal.cpp
    size_expr.cpp
    tensor.cpp
    tvm_module.cpp
  LINKS tir2cl_support)
target_link_libraries(tir2cl_plan PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

tir2cl_library(runtime
  SOURCES
    binary_cache.cpp
    device.cpp
    device_limits.cpp
    disassembly.cpp
    function.cpp
    guard_zones.cpp
    host/c_host.cpp
    host/c_support.cpp
    host/c_text.cpp
    launcher.cpp
    opencl/api.cpp
    opencl/built_program.cpp
    opencl/discovery.cpp
    opencl/memory.cpp
    opencl/opencl_device.cpp
    process.cpp
    regrouping.cpp
    remote/channel.cpp
    remote/client.cpp
    remote/connection.cpp
    remote/server.cpp
    storage.cpp
  LINKS tir2cl_plan ${CMAKE_DL_LIBS})

string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" machine)
set(TIR2CL_MACHINE ${machine} PARENT_SCOPE)
set_source_files_properties(remote/connection.cpp runner_main.cpp PROPERTIES COMPILE_DEFINITIONS
  "TIR2CL_MACHINE=\"${machine}\";TIR2CL_VERSION=\"${PROJECT_VERSION}\"")

add_executable(tir2cl-runner runner_main.cpp)
target_link_libraries(tir2cl-runner PRIVATE tir2cl_runtime)

# Plans, tensors and file formats: what the compiler needs too.
tir2cl_library(plan
  SOURCES
    arguments.cpp
    c_string.cpp
    device_info.cpp
    device_profile.cpp
    hash.cpp
    json.cpp
    made_up_weights.cpp
    npy.cpp
    plan/packing.cpp
    plan/plan.cpp
    plan/plan_json.cpp
    plan/schedule.cpp
    plan/seal.cpp
    plan/size_expr.cpp
    precompiled.cpp
    program.cpp
    scalar.cpp
    tensor.cpp
    tvm_module.cpp
    types.cpp
  LINKS tir2cl_support)
target_link_libraries(tir2cl_plan PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

tir2cl_library(runtime
  SOURCES
    device.cpp
    device_defaults.cpp
    function.cpp
    launch/arena.cpp
    launch/device_limits.cpp
    launch/guard_zones.cpp
    launch/launcher.cpp
    launch/regrouping.cpp
    launch/storage.cpp
    opencl/api.cpp
    opencl/binary_cache.cpp
    opencl/built_program.cpp
    opencl/disassembly.cpp
    opencl/discovery.cpp
    opencl/memory.cpp
    opencl/opencl_device.cpp
    remote/channel.cpp
    remote/client.cpp
    remote/connection.cpp
    remote/fleet.cpp
    remote/process.cpp
    remote/runners.cpp
    remote/server.cpp
    remote/settings.cpp
    remote/tracker.cpp
    weights/npz.cpp
    weights/safetensors.cpp
    weights/tvm_metadata.cpp
    weights/weights.cpp
  LINKS tir2cl_plan ${CMAKE_DL_LIBS})
target_link_libraries(tir2cl_runtime PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ZLIB::ZLIB)

set_source_files_properties(remote/runners.cpp PROPERTIES COMPILE_DEFINITIONS "TIR2CL_MACHINE=\"${TIR2CL_MACHINE}\"")

# The text of rpc_bridge.py goes into the library, so that a remote of TVM's needs no package of ours.
file(READ remote/rpc_bridge.py rpc_bridge)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS remote/rpc_bridge.py)
configure_file(remote/rpc_bridge.h.in generated/runtime/remote/rpc_bridge.h @ONLY)
set_source_files_properties(remote/tracker.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

tir2cl_runners(tir2cl-runner tir2cl_runtime)

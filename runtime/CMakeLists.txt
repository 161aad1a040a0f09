find_package(nlohmann_json REQUIRED)

# Plans, tensors and file formats: what the compiler needs too.
tir2cl_library(plan
  SOURCES
    arguments.cpp
    json.cpp
    npy.cpp
    plan.cpp
    plan_json.cpp
    program.cpp
    scalar.cpp
    schedule.cpp
    size_expr.cpp
    tensor.cpp
    tvm_module.cpp
  LINKS tir2cl_support)
target_link_libraries(tir2cl_plan PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

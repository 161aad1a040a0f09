tir2cl_library(compiler SOURCES compile.cpp records.cpp saving.cpp LINKS tir2cl_frontend tir2cl_codegen tir2cl_host tir2cl_runtime tir2cl_verify)
target_link_libraries(tir2cl_compiler PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(adreno)
add_subdirectory(check)
add_subdirectory(tune)
add_subdirectory(cli)

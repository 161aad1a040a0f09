tir2cl_library(compiler SOURCES compile.cpp records.cpp saving.cpp LINKS tir2cl_frontend tir2cl_codegen tir2cl_runtime)

add_subdirectory(adreno)
add_subdirectory(check)
add_subdirectory(tune)
add_subdirectory(cli)

tir2cl_library(compiler SOURCES compile.cpp LINKS tir2cl_frontend tir2cl_codegen)

add_subdirectory(check)
add_subdirectory(cli)

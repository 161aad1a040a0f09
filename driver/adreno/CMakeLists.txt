tir2cl_library(adreno SOURCES listing.cpp mesa_compiler.cpp mesa_install.cpp LINKS tir2cl_codegen tir2cl_runtime)

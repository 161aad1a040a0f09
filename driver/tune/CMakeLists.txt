tir2cl_library(tune SOURCES function_tuner.cpp proving.cpp search.cpp tune.cpp LINKS tir2cl_check)

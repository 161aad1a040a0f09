tir2cl_library(graph
  SOURCES
    plain.cpp
    print.cpp
    verify.cpp
    walk.cpp
  LINKS tir2cl_codegen)

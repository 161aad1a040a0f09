tir2cl_library(ir
  SOURCES
    expr.cpp
    type.cpp
    walk.cpp
  LINKS tir2cl_support)

tir2cl_library(ir
  SOURCES
    build.cpp
    expr.cpp
    intrinsic.cpp
    type.cpp
    walk.cpp
  LINKS tir2cl_support)
add_subdirectory(interpreter)

tir2cl_library(ir
  SOURCES
    build.cpp
    expr.cpp
    facts.cpp
    intrinsic.cpp
    linear.cpp
    mutator.cpp
    simplify.cpp
    simplify_index.cpp
    tabulate.cpp
    type.cpp
    walk.cpp
  LINKS tir2cl_support)
add_subdirectory(interpreter)

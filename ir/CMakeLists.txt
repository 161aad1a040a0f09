tir2cl_library(ir
  SOURCES
    analysis/facts.cpp
    analysis/linear.cpp
    analysis/simplify.cpp
    analysis/simplify_index.cpp
    analysis/tabulate.cpp
    build.cpp
    expr.cpp
    intrinsic.cpp
    mutator.cpp
    print/expr_printer.cpp
    print/printer.cpp
    render.cpp
    type.cpp
    verify.cpp
    walk.cpp
  LINKS tir2cl_support)

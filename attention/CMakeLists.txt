# Attention: its form, raising to that form, and its kernels.
tir2cl_library(attention
  SOURCES
    algebra.cpp
    form.cpp
    kernels/blocks.cpp
    kernels/streaming.cpp
    kernels/tiling.cpp
    kernels/writer.cpp
    plan.cpp
    raise/generalise.cpp
    raise/group.cpp
    raise/raise.cpp
    raise/softmax.cpp
    raise/terms.cpp
    raise/tile.cpp
    raise/trace.cpp
    stages.cpp
  LINKS tir2cl_graph)

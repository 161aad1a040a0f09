tir2cl_library(graph
  SOURCES
    dataflow.cpp
    plain.cpp
    print.cpp
    raise/copies.cpp
    raise/history.cpp
    raise/kernel.cpp
    raise/loop_bounds.cpp
    raise/outputs.cpp
    raise/raise.cpp
    raise/updates.cpp
    raise/write.cpp
    rewrite/concatenation.cpp
    rewrite/convolution.cpp
    rewrite/float16.cpp
    rewrite/inline.cpp
    rewrite/layout.cpp
    rewrite/pack_constants.cpp
    rewrite/pad_groups.cpp
    rewrite/phases.cpp
    rewrite/relocate.cpp
    rewrite/split_reduction.cpp
    rewrite/stack.cpp
    rewrite/toom_cook.cpp
    rewrite/unroll.cpp
    rewrite/winograd.cpp
    symbolic/axes.cpp
    symbolic/bounds.cpp
    symbolic/context.cpp
    symbolic/definition.cpp
    symbolic/formula.cpp
    symbolic/index.cpp
    symbolic/index_writer.cpp
    symbolic/inverse.cpp
    symbolic/prover.cpp
    symbolic/reductions.cpp
    symbolic/reroll.cpp
    symbolic/siblings.cpp
    symbolic/stage_writer.cpp
    symbolic/stages.cpp
    symbolic/translate.cpp
    verify.cpp
    walk.cpp
  LINKS tir2cl_codegen)

# For tests and benchmarks.
tir2cl_library(graph_agreement SOURCES agreement.cpp LINKS tir2cl_graph tir2cl_verify)

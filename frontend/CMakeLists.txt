tir2cl_library(frontend
  SOURCES
    blocks.cpp
    buffers.cpp
    builtins.cpp
    call.cpp
    context.cpp
    declarations.cpp
    expressions.cpp
    externs.cpp
    finder.cpp
    frontend.cpp
    functions.cpp
    layout.cpp
    lexer.cpp
    loops.cpp
    operations.cpp
    parser.cpp
    pointers.cpp
    scalars.cpp
    statements.cpp
    suggest.cpp
    textures.cpp
    threads.cpp
    typing.cpp
    unit.cpp
  LINKS tir2cl_ir)
target_link_libraries(tir2cl_frontend PRIVATE tir2cl_grammar)

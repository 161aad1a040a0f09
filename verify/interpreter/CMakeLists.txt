tir2cl_library(interpreter
  SOURCES
    access.cpp
    arithmetic.cpp
    builder.cpp
    control.cpp
    expressions.cpp
    findings.cpp
    host.cpp
    interpreter.cpp
    machine.cpp
    memories.cpp
    operations.cpp
    sparse.cpp
    translate.cpp
  LINKS tir2cl_ir)

# A register is read as whatever type the instruction has, and every float operation must round by itself.
target_compile_options(tir2cl_interpreter PRIVATE -fno-strict-aliasing -ffp-contract=off)
# The loops over lanes are where the time goes; they become vector code only with these.
set_source_files_properties(access.cpp operations.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

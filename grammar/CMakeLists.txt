find_program(ANTLR4_EXECUTABLE antlr4 REQUIRED)
# The runtime must suit the tool, so that beside the tool comes first.
cmake_path(GET ANTLR4_EXECUTABLE PARENT_PATH tool_dir)
cmake_path(GET tool_dir PARENT_PATH tool_prefix)
list(PREPEND CMAKE_PREFIX_PATH ${tool_prefix})
find_path(ANTLR4_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
# The static library saves the loader's work at every start, and leaves one file fewer to ship.
find_library(ANTLR4_LIBRARY NAMES libantlr4-runtime.a libantlr4-runtime-static.a antlr4-runtime REQUIRED)
# It need not be position-independent, so the Python module takes the shared one.
find_library(ANTLR4_SHARED_LIBRARY antlr4-runtime REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
# Clang refuses one header of the 4.9 runtime. Nothing needs it, so the parser finds a list of headers without it.
file(READ ${ANTLR4_INCLUDE_DIR}/antlr4-runtime.h headers)
string(REPLACE "#include \"misc/InterpreterDataReader.h\"" "" headers "${headers}")
file(CONFIGURE OUTPUT ${generated}/antlr4-runtime.h CONTENT "${headers}" @ONLY)

add_custom_command(
  OUTPUT ${generated}/TirParser.cpp ${generated}/TirParser.h
  COMMAND ${ANTLR4_EXECUTABLE} -Dlanguage=Cpp -no-listener -Werror -package tir2cl_grammar -o ${generated} TirParser.g4
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS TirParser.g4
  COMMENT "Generating the parser")

add_library(tir2cl_grammar STATIC ${generated}/TirParser.cpp)
# What ANTLR 4.7 generates is not valid C++20.
set_target_properties(tir2cl_grammar PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(tir2cl_grammar SYSTEM PUBLIC ${generated} ${ANTLR4_INCLUDE_DIR})
target_link_libraries(tir2cl_grammar PUBLIC
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,${ANTLR4_SHARED_LIBRARY},${ANTLR4_LIBRARY}> Threads::Threads)

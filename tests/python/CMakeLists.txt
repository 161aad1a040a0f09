# The Python package, and shell completion. Tests that need TVM are skipped where Python_EXECUTABLE has none.
if(NOT TARGET tir2cl_python)
  add_test(NAME python COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: the Python package is not built")
  set_tests_properties(python PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)
foreach(name calls completion drop_in folders guides links measure optimize tvm weights)
  add_test(NAME python.${name} COMMAND Python::Interpreter -B -m pytest -q tests/python/test_${name}.py
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python.${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;TIR2CL=$<TARGET_FILE:tir2cl>")
endforeach()
# pytest's status when a whole file is skipped.
set_tests_properties(python.guides python.optimize python.tvm PROPERTIES SKIP_RETURN_CODE 5)

# Operators as TVM printed them, against NumPy.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME dumps COMMAND Python3::Interpreter -B -m unittest test_dumps WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(dumps PROPERTIES
  ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/ship")

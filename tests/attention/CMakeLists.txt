# Attention as TVM printed it, as people edit it, and as plain operators.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name kernels edits operators)
  add_test(NAME attention.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(attention.${name} PROPERTIES
    ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/ship")
endforeach()

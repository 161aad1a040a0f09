# Tests of `check`, `diff` and `bench`, as a user calls them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name check diff witness inputs bench progress walkthrough)
  add_test(NAME check.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(check.${name} PROPERTIES
    ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/ship")
endforeach()

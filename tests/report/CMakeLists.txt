# The page of `--html`: the files that the commands write, and what a browser makes of them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name writing browser)
  add_test(NAME report.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(report.${name} PROPERTIES
    ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/ship")
endforeach()
set_tests_properties(report.browser PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")

tir2cl_test(frontend
  SOURCES dialects_test.cpp errors_test.cpp files_test.cpp language_test.cpp printer_test.cpp
  LINKS tir2cl_frontend tir2cl_reference)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME frontend.samples COMMAND Python3::Interpreter -B -m unittest test_samples
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(frontend.samples PROPERTIES ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>")

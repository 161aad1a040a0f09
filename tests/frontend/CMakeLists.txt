tir2cl_test(frontend
  SOURCES dialects_test.cpp errors_test.cpp files_test.cpp language_test.cpp printer_test.cpp
  LINKS tir2cl_frontend tir2cl_reference)

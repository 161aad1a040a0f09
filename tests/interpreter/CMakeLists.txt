tir2cl_test(interpreter SOURCES meaning_test.cpp reference_test.cpp sanitiser_test.cpp LINKS tir2cl_frontend tir2cl_check)

tir2cl_test(verify SOURCES exact_test.cpp rewrites_test.cpp LINKS tir2cl_frontend tir2cl_reference)

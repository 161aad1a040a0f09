tir2cl_library(support SOURCES parallel.cpp LINKS fmt::fmt Threads::Threads)

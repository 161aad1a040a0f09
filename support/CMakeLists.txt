tir2cl_library(support SOURCES file.cpp parallel.cpp text.cpp LINKS fmt::fmt Threads::Threads)

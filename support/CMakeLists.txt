tir2cl_library(support SOURCES file.cpp joined_text.cpp memory.cpp parallel.cpp text.cpp LINKS fmt::fmt Threads::Threads)

# Where GNU libiconv is installed, as in a conda environment, its header hides the C library's.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(tir2cl_support PRIVATE $<BUILD_INTERFACE:${ICONV_LIBRARY}>)
endif()

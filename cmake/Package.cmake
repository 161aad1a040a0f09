# `cpack --config build/CPackConfig.cmake` makes a Debian package in dist/ of all that Install.cmake installs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_SOURCE_DIR}/dist)
set(CPACK_PACKAGE_CONTACT "The tir2cl authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler from printed TVM TIR to OpenCL for Adreno GPUs")
set(CPACK_PACKAGE_DESCRIPTION "Compiles, runs, checks and tunes the TIR that TVM prints, textures included.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# OpenCL is opened at run time, and compiling needs none. Only find_package(tir2cl) needs fmt's headers.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1, pocl-opencl-icd | opencl-icd, libfmt-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "adb, opencl-headers")
include(CPack)

# The two programs, and the runtime as the library tir2cl::runtime for find_package(tir2cl).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS tir2cl tir2cl-runner COMPONENT programs)

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/tir2cl)
foreach(library support plan runtime)
  set_target_properties(tir2cl_${library} PROPERTIES EXPORT_NAME ${library})
  target_compile_features(tir2cl_${library} PUBLIC cxx_std_20)
  install(TARGETS tir2cl_${library} EXPORT tir2clTargets COMPONENT library INCLUDES DESTINATION ${include_dir})
endforeach()
foreach(header arguments device function npy opencl/opencl_device plan program scalar schedule size_expr tensor tvm_module)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES runtime/${header}.h DESTINATION ${include_dir}/runtime/${folder} COMPONENT library)
endforeach()
install(FILES support/error.h DESTINATION ${include_dir}/support COMPONENT library)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tir2cl)
write_basic_package_version_file(tir2clConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tir2clTargets NAMESPACE tir2cl:: DESTINATION ${config_dir} COMPONENT library)
install(FILES cmake/tir2clConfig.cmake ${PROJECT_BINARY_DIR}/tir2clConfigVersion.cmake
  DESTINATION ${config_dir} COMPONENT library)

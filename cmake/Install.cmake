# The two programs, shell completion, and the runtime as the library tir2cl::runtime for find_package(tir2cl).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS tir2cl tir2cl-runner COMPONENT programs)
# The library is pushed to other machines as the program is, so the two are found in the same places.
install(PROGRAMS $<TARGET_FILE:tir2cl-runner-library> TYPE BIN COMPONENT programs)

set(completions ${PROJECT_BINARY_DIR}/completions)
add_custom_command(
  OUTPUT ${completions}/tir2cl ${completions}/_tir2cl ${completions}/tir2cl.fish
  COMMAND ${CMAKE_COMMAND} -E make_directory ${completions}
  COMMAND tir2cl completion bash > ${completions}/tir2cl
  COMMAND tir2cl completion zsh > ${completions}/_tir2cl
  COMMAND tir2cl completion fish > ${completions}/tir2cl.fish
  DEPENDS tir2cl
  COMMENT "Writing shell completions")
add_custom_target(tir2cl_completions ALL DEPENDS ${completions}/tir2cl)

function(tir2cl_install_completions data_dir component)
  install(FILES ${completions}/tir2cl DESTINATION ${data_dir}/bash-completion/completions COMPONENT ${component})
  install(FILES ${completions}/_tir2cl DESTINATION ${data_dir}/zsh/vendor-completions COMPONENT ${component})
  install(FILES ${completions}/tir2cl.fish DESTINATION ${data_dir}/fish/vendor_completions.d COMPONENT ${component})
endfunction()
tir2cl_install_completions(${CMAKE_INSTALL_DATADIR} programs)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT docs)
install(FILES README.md driver/report/page/chart.js.LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT docs)
install(DIRECTORY docs samples DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT docs REGEX "/(__pycache__|kernels)$" EXCLUDE)

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/tir2cl)
foreach(library support plan runtime)
  set_target_properties(tir2cl_${library} PROPERTIES EXPORT_NAME ${library})
  target_compile_features(tir2cl_${library} PUBLIC cxx_std_20)
  install(TARGETS tir2cl_${library} EXPORT tir2clTargets COMPONENT library INCLUDES DESTINATION ${include_dir})
endforeach()
foreach(header arguments device function npy opencl/opencl_device plan/plan plan/schedule plan/size_expr precompiled
    program scalar tensor tvm_module weights/weights)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES runtime/${header}.h DESTINATION ${include_dir}/runtime/${folder} COMPONENT library)
endforeach()
install(FILES support/error.h DESTINATION ${include_dir}/support COMPONENT library)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tir2cl)
write_basic_package_version_file(tir2clConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tir2clTargets NAMESPACE tir2cl:: DESTINATION ${config_dir} COMPONENT library)
install(FILES cmake/tir2clConfig.cmake ${PROJECT_BINARY_DIR}/tir2clConfigVersion.cmake
  DESTINATION ${config_dir} COMPONENT library)

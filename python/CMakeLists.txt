# The package tir2cl. In a build tree it can be imported from python/, and a wheel holds the component `python`.
if(Python3_EXECUTABLE AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${Python3_EXECUTABLE} CACHE FILEPATH "The Python that the package is built for")
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(TIR2CL_PYTHON STREQUAL "OFF" OR (TIR2CL_PYTHON STREQUAL "AUTO" AND NOT nanobind_ROOT))
  message(STATUS "The Python package is left out; it needs Python 3.10 with its headers, and nanobind")
  return()
endif()
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tir2cl)
nanobind_add_module(tir2cl_python NB_SUPPRESS_WARNINGS NB_DOMAIN tir2cl
  native/calling.cpp
  native/compiling.cpp
  native/job.cpp
  native/measuring.cpp
  native/module.cpp
  native/weights.cpp)
set_target_properties(tir2cl_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_options(tir2cl_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(tir2cl_python PRIVATE TIR2CL_VERSION="${PROJECT_VERSION}")
target_link_libraries(tir2cl_python PRIVATE tir2cl_report tir2cl_tune)
# Nothing but the module's entry point is exported, so that no other library's symbols are mistaken for ours.
target_link_options(tir2cl_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(tir2cl_python tir2cl-runner)

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS tir2cl/*.py tir2cl/*.pyi tir2cl/py.typed tir2cl/tvm)
foreach(source IN LISTS sources ITEMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tir2cl-runner)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # ANTLR, fmt and mimalloc travel in the wheel, where the package and the programs each find their own.
  set_target_properties(tir2cl_python tir2cl tir2cl-runner PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib/tir2cl")
  install(TARGETS tir2cl_python tir2cl-runner RUNTIME_DEPENDENCY_SET package DESTINATION tir2cl COMPONENT python)
  install(TARGETS tir2cl tir2cl-runner RUNTIME_DEPENDENCY_SET programs
    DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:tir2cl-runner-library> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  set(bundled COMPONENT python PRE_INCLUDE_REGEXES antlr4 libfmt libmimalloc PRE_EXCLUDE_REGEXES .)
  install(RUNTIME_DEPENDENCY_SET package DESTINATION tir2cl ${bundled})
  install(RUNTIME_DEPENDENCY_SET programs DESTINATION ${SKBUILD_DATA_DIR}/lib/tir2cl ${bundled})
  tir2cl_install_completions(${SKBUILD_DATA_DIR}/share python)
endif()

tir2cl_library(compiler
  SOURCES compile.cpp destinations.cpp folder.cpp preparing.cpp saving.cpp
  LINKS tir2cl_host tir2cl_records tir2cl_schedule)
target_link_libraries(tir2cl_compiler PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(adreno)
add_subdirectory(check)
tir2cl_library(tune SOURCES tune.cpp LINKS tir2cl_adreno tir2cl_check tir2cl_search)
add_subdirectory(report)
add_subdirectory(cli)

# `check`, `diff` and `bench`.
tir2cl_library(check
  SOURCES
    argument_file.cpp
    bench.cpp
    check.cpp
    culprit.cpp
    devices.cpp
    diff.cpp
    folder_results.cpp
    implementation.cpp
    layers.cpp
    model_run.cpp
    models.cpp
    report_data.cpp
    report_text.cpp
    request.cpp
    steps.cpp
  LINKS tir2cl_compiler tir2cl_reference)
target_link_libraries(tir2cl_check PRIVATE nlohmann_json::nlohmann_json)

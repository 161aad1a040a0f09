tir2cl_test(schedule
  SOURCES models_test.cpp networks.cpp passes_test.cpp schedule_test.cpp
  LINKS tir2cl_compiling tir2cl_graph_agreement tir2cl_search)

add_executable(random_schedules main.cpp random_graphs.cpp)
set_target_properties(random_schedules PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_definitions(random_schedules PRIVATE TIR2CL_RUNNER="$<TARGET_FILE:tir2cl-runner>")
target_link_libraries(random_schedules PRIVATE tir2cl_search)
add_dependencies(random_schedules tir2cl-runner)
add_test(NAME RandomSchedules.AgreeInTheInterpreter COMMAND random_schedules 0 200)
add_test(NAME RandomSchedules.UpdateInPlaceOverSeveralExchanges COMMAND random_schedules 3476 1)
add_test(NAME RandomSchedules.AgreeOnTheDevice COMMAND random_schedules 1000 16 "")

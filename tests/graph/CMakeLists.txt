tir2cl_test(graph
  SOURCES graphs.cpp property_test.cpp raise_test.cpp rewrite_test.cpp stage_test.cpp
  LINKS tir2cl_frontend tir2cl_graph_agreement tir2cl_random tir2cl_plan)

add_test(NAME Unscheduled.RunsRightOnADevice COMMAND tir2cl check ${CMAKE_CURRENT_SOURCE_DIR}/unscheduled.tir --jobs 1)

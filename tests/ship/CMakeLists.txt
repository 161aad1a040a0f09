# Tests of the commands that take a .cl file and its plan to a device, a phone or another program.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name run cache remote host install tune quantised outputs text driver stored edits targets limits farm adreno models weights)
  add_test(NAME ship.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(ship.${name} PROPERTIES ENVIRONMENT "TIR2CL=$<TARGET_FILE:tir2cl>")
endforeach()

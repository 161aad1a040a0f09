tir2cl_library(random SOURCES choices.cpp expressions.cpp kernels.cpp layers.cpp scheduled.cpp script.cpp LINKS tir2cl_ir)
target_compile_options(tir2cl_random PRIVATE -O0)

add_executable(random_programs main.cpp)
set_target_properties(random_programs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(random_programs PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(random_programs PRIVATE TIR2CL_RUNNER="$<TARGET_FILE:tir2cl-runner>")
target_link_libraries(random_programs PRIVATE tir2cl_random tir2cl_tune)
add_dependencies(random_programs tir2cl-runner)

tir2cl_test(shrink SOURCES shrink_test.cpp LINKS tir2cl_random)
add_test(NAME RandomPrograms.CompileAndAreWellDefined COMMAND random_programs --device reference --count 250 --jobs 1)
add_test(NAME RandomPrograms.AgreeWithTheInterpreter COMMAND random_programs --count 24 --jobs 1)
add_test(NAME RandomPrograms.SurviveTheTuner COMMAND random_programs --count 4 --tune 3 --jobs 1)

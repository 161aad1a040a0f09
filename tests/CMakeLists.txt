find_package(GTest REQUIRED)
include(GoogleTest)
add_subdirectory(interpreter)
add_subdirectory(runtime)

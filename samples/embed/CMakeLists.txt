# An application of the installed runtime: cmake -G Ninja -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(embed LANGUAGES CXX)

find_package(tir2cl REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE tir2cl::runtime OpenCL::OpenCL)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE tir2cl::runtime)

cmake_minimum_required(VERSION 3.25)
project(corescope VERSION 0.1.0 DESCRIPTION "Temporal CPU profiler for Linux" LANGUAGES CXX)

option(CORESCOPE_VIEWER "Build corescope-view, which needs Dear ImGui, GLFW and OpenGL" ON)
option(CORESCOPE_TESTS "Build the tests and benchmarks" OFF)
option(CORESCOPE_WERROR "Treat warnings as errors" OFF)
set(CORESCOPE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(formats)
add_subdirectory(symbolizer)
add_subdirectory(recorder)
add_subdirectory(analysis)
add_subdirectory(cli)
if(CORESCOPE_VIEWER)
  add_subdirectory(viewer)
endif()

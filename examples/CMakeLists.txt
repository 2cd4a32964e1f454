add_executable(burst burst.cpp)
corescope_staged_program(burst)
set_target_properties(burst PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

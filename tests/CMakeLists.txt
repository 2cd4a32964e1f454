add_library(corescope_staging STATIC support/staged_recording.cpp support/fake_ring.cpp
            support/staged_perf_data.cpp support/fake_host.cpp support/generated_recording.cpp
            support/staged_runtimes.cpp)
corescope_configure(corescope_staging)
set(include_root ${PROJECT_BINARY_DIR}/include/tests)
file(MAKE_DIRECTORY ${include_root})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/tests SYMBOLIC)
target_include_directories(corescope_staging PUBLIC ${include_root})
target_link_libraries(corescope_staging PUBLIC corescope_recorder corescope_answers)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_subdirectory(fuzz)
add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(e2e)
add_subdirectory(bench)

add_executable(replay replay.cpp)
corescope_configure(replay)
target_link_libraries(replay PRIVATE corescope_staging)

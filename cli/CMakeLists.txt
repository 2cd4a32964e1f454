corescope_layer()
set_source_files_properties(command.cpp http/http_server.cpp top/terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Not ncurses' imported target, whose macros would rule out the precompiled headers.
target_link_libraries(corescope_cli
  PUBLIC corescope_answers corescope_recorder PRIVATE CLI11::CLI11 ${ncursesw_LINK_LIBRARIES})

add_executable(corescope main.cpp)
corescope_configure(corescope)
target_link_libraries(corescope PRIVATE corescope_cli)

corescope_layer()
set_source_files_properties(command.cpp mcp/http_transport.cpp top/terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(corescope_cli
  PUBLIC corescope_analysis corescope_recorder nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11 PkgConfig::ncursesw)

add_executable(corescope main.cpp)
corescope_configure(corescope)
target_link_libraries(corescope PRIVATE corescope_cli)

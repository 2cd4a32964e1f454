corescope_layer()
target_link_libraries(corescope_viewer PUBLIC corescope_answers PkgConfig::gui PRIVATE ${CMAKE_DL_LIBS})

add_executable(corescope-view main.cpp)
corescope_configure(corescope-view)
target_link_libraries(corescope-view PRIVATE corescope_viewer)

corescope_layer()
target_link_libraries(corescope_fleet PUBLIC corescope_analysis PRIVATE PkgConfig::libcurl)

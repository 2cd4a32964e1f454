corescope_layer()
target_link_libraries(corescope_symbolizer
  PUBLIC corescope_formats
  PRIVATE PkgConfig::libdw PkgConfig::libelf PkgConfig::zlib ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})

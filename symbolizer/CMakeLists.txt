corescope_layer()
target_link_libraries(corescope_symbolizer
  PUBLIC corescope_formats
  PRIVATE Boost::headers PkgConfig::libdw PkgConfig::libelf PkgConfig::liblzma PkgConfig::zlib ${IBERTY_LIBRARY}
          ${ZYDIS_LIBRARY} ${CMAKE_DL_LIBS})

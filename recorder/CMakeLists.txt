corescope_layer()
set_source_files_properties(events/event_encoding.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(corescope_recorder PUBLIC corescope_symbolizer PRIVATE Boost::headers ${PFM_LIBRARY})

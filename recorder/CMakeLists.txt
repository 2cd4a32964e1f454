corescope_layer()
set_source_files_properties(events/event_encoding.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(corescope_recorder PUBLIC corescope_symbolizer
  PRIVATE Boost::headers PkgConfig::libbpf ${PFM_LIBRARY})

# The BPF program needs its debug information, from which libbpf fits it to the running kernel.
set(capture_object ${CMAKE_CURRENT_BINARY_DIR}/capture.bpf.o)
add_custom_command(OUTPUT ${capture_object}
  COMMAND ${BPF_COMPILER} -target bpf -O2 -g -Wall $<$<BOOL:${CORESCOPE_WERROR}>:-Werror>
    -I${PROJECT_SOURCE_DIR} -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
    -fdebug-compilation-dir=. -MD -MF ${capture_object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/capture.bpf.c
    -o ${capture_object}
  DEPENDS bpf/capture.bpf.c DEPFILE ${capture_object}.d COMMAND_EXPAND_LISTS)
set_source_files_properties(bpf/capture_program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS CORESCOPE_CAPTURE_OBJECT="${capture_object}" OBJECT_DEPENDS ${capture_object})

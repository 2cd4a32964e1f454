corescope_layer()
set_source_files_properties(events/event_encoding.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(corescope_recorder PUBLIC corescope_symbolizer
  PRIVATE Boost::headers PkgConfig::libbpf nlohmann_json::nlohmann_json ${PFM_LIBRARY})

# Compiles the C file bpf/`name`.c with the further arguments, and sets `object` to the result.
function(corescope_compile_c name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set(object ${object} PARENT_SCOPE)
  add_custom_command(OUTPUT ${object}
    COMMAND ${BPF_COMPILER} ${ARGN} -O2 -Wall $<$<BOOL:${CORESCOPE_WERROR}>:-Werror>
      -I${PROJECT_SOURCE_DIR} -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
      -fdebug-compilation-dir=. -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/${name}.c -o ${object}
    DEPENDS bpf/${name}.c DEPFILE ${object}.d COMMAND_EXPAND_LISTS)
endfunction()

# A BPF program needs its debug information, from which libbpf fits it to the running kernel.
function(corescope_embed_bpf name loader)
  corescope_compile_c(${name}.bpf -target bpf -g)
  set_source_files_properties(${loader} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_DEFINITIONS CORESCOPE_BPF_OBJECT="${object}" OBJECT_DEPENDS ${object})
endfunction()

corescope_embed_bpf(capture bpf/capture_program.cpp)
corescope_embed_bpf(waits bpf/wait_program.cpp)
corescope_compile_c(sleeper_capture -fPIC -fno-strict-aliasing)
target_sources(corescope_recorder PRIVATE ${object})

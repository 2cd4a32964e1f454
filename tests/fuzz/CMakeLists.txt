function(configure_fuzz_target target)
  corescope_configure(${target} UNOPTIMISED)
  target_compile_definitions(${target} PRIVATE CORESCOPE_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${target} PRIVATE corescope_staging corescope_cli)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.cpp)

if(NOT CORESCOPE_SANITIZE MATCHES fuzzer)
  # Every build compiles the targets, so that the compiler and the linter see them. They share one translation
  # unit, in which each file's entry point takes a name of its own.
  add_library(fuzz-targets OBJECT ${sources})
  configure_fuzz_target(fuzz-targets)
  set_target_properties(fuzz-targets PROPERTIES UNITY_BUILD_UNIQUE_ID CORESCOPE_FILE_ID)
  target_compile_definitions(fuzz-targets PRIVATE LLVMFuzzerTestOneInput=CORESCOPE_FILE_ID)
  return()
endif()

add_custom_target(fuzzers)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  configure_fuzz_target(${name})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer -fuse-ld=lld)
  add_dependencies(fuzzers ${name})
endforeach()

# The targets spend little time in these, less than the optimiser would.
foreach(library corescope_answers corescope_cli corescope_recorder corescope_staging)
  target_compile_options(${library} PRIVATE -O0)
endforeach()

# The files of cli/ that are compiled alone wrap CLI11, Beast and ncurses. They are the slowest to instrument and
# no target reaches them, so a fuzzing build leaves them out.
get_target_property(cli_sources corescope_cli SOURCES)
foreach(source ${cli_sources})
  get_source_file_property(is_alone ${source} TARGET_DIRECTORY corescope_cli SKIP_UNITY_BUILD_INCLUSION)
  if(is_alone)
    set_source_files_properties(${source} TARGET_DIRECTORY corescope_cli PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endforeach()
target_link_options(fuzz_mcp PRIVATE -Wl,--unresolved-symbols=ignore-in-object-files)

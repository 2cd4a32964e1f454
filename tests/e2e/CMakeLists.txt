# The label of the test `function`, which follows from its definition in `text`:
#   guest  It takes the fixture `guest`, or has in_the_guest in its name.
#   quiet  It samples this machine or drives a screen in real time, so it runs alone. Its fixtures tell, or a call
#          of perf_record.
#   quick  Any other.
function(label_of text function label)
  string(FIND "${text}" "def ${function}(" start)
  string(SUBSTRING "${text}" ${start} -1 definition)
  string(FIND "${definition}" "\n\n\n" length)
  string(SUBSTRING "${definition}" 0 ${length} definition)
  string(REGEX MATCH "\\([^)]*\\)" fixtures "${definition}")
  if(fixtures MATCHES "[( ]guest[,)]" OR function MATCHES in_the_guest)
    set(${label} guest PARENT_SCOPE)
  elseif(fixtures MATCHES "[( ](quiet|rec|recorder|display|pane)[,)]" OR definition MATCHES "perf_record\\(")
    set(${label} quiet PARENT_SCOPE)
  else()
    set(${label} quick PARENT_SCOPE)
  endif()
endfunction()

# Each test function is a test of its own, so that CTest counts it and shows when it skips.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file ${files})
  get_filename_component(topic ${file} NAME_WE)
  string(REPLACE test_ "" topic ${topic})
  file(READ ${file} text)
  file(STRINGS ${file} definitions REGEX "^def test_")
  foreach(definition ${definitions})
    string(REGEX MATCH "test_([a-z0-9_]+)" function "${definition}")
    set(name "${topic}.${CMAKE_MATCH_1}")
    label_of("${text}" ${function} label)
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider ${file}::${function})
    set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
      "CORESCOPE_BUILD=${PROJECT_BINARY_DIR};CORESCOPE_SANITIZE=${CORESCOPE_SANITIZE};CORESCOPE_LABEL=${label}")
    # Those in_the_guest stage incidents in real time, which a second guest on the same cores would drown out.
    if(label STREQUAL quiet OR name MATCHES in_the_guest)
      set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    elseif(label STREQUAL guest)
      # The longest start first, so that no core is idle at the end.
      set_tests_properties(${name} PROPERTIES COST 30)
    endif()
  endforeach()
endforeach()

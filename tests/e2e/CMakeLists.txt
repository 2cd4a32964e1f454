# Each test function is a test of its own, so that CTest counts it and shows when it skips.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file ${files})
  get_filename_component(topic ${file} NAME_WE)
  string(REPLACE test_ "" topic ${topic})
  file(STRINGS ${file} definitions REGEX "^def test_")
  foreach(definition ${definitions})
    string(REGEX MATCH "test_([a-z0-9_]+)" function "${definition}")
    set(name "${topic}.${CMAKE_MATCH_1}")
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider ${file}::${function})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
      "CORESCOPE_BUILD=${PROJECT_BINARY_DIR};CORESCOPE_SANITIZE=${CORESCOPE_SANITIZE}")
    # The others sample this machine, and want it to themselves.
    if(NOT topic STREQUAL guest AND NOT name MATCHES in_the_guest)
      set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    endif()
  endforeach()
endforeach()

include(GNUInstallDirs)

add_executable(describe-commands describe_commands.cpp)
corescope_configure(describe-commands)
target_link_libraries(describe-commands PRIVATE corescope_cli)
set_target_properties(describe-commands PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT corescope.1 corescope.bash
  COMMAND describe-commands ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS describe-commands corescope.1.in completion.bash)
add_custom_target(manual ALL DEPENDS corescope.1 corescope.bash)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
install(TARGETS corescope COMPONENT cli)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/corescope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/corescope.bash RENAME corescope
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES corescope.service corescope-mcp.service corescope-ship.service DESTINATION lib/systemd/system)
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
if(CORESCOPE_VIEWER)
  install(TARGETS corescope-view COMPONENT view)
  install(FILES corescope-view.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications COMPONENT view)
  install(FILES corescope.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps COMPONENT view)
  install(FILES corescope-mime.xml RENAME corescope.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages
          COMPONENT view)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_PACKAGE_CONTACT "The corescope developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_CLI_PACKAGE_NAME corescope)
set(CPACK_DEBIAN_CLI_DESCRIPTION "The recorder, its service and the commands that read a recording.")
set(CPACK_DEBIAN_CLI_PACKAGE_RECOMMENDS tzdata)
set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS "corescope-view, libc6-dbg, libdebuginfod1")
set(CPACK_DEBIAN_CLI_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_VIEW_PACKAGE_NAME corescope-view)
set(CPACK_DEBIAN_VIEW_DESCRIPTION "The window: a heatmap of every CPU, and the flame graph of what you click.")
set(CPACK_DEBIAN_VIEW_PACKAGE_DEPENDS "corescope (= ${PROJECT_VERSION})")
include(CPack)

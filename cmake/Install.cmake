# What `cmake --install` writes. The daemon finds its back ends in ../lib/linalgd, so the folder is always lib.

include(CMakePackageConfigHelpers)

if(LINALGD_PROGRAMS)
  get_property(backends GLOBAL PROPERTY LINALGD_BACKENDS)
  install(TARGETS linalgd linalg-load RUNTIME DESTINATION bin COMPONENT programs)
  install(TARGETS ${backends} DESTINATION lib/linalgd COMPONENT programs)
  install(FILES LICENSE DESTINATION share/doc/linalgd COMPONENT programs)
endif()

foreach(name client graph messages ops sparse tensor wire)
  set_target_properties(linalgd_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS linalgd_${name} EXPORT linalgd ARCHIVE DESTINATION lib COMPONENT client)
endforeach()
install(DIRECTORY client/cpp/linalgd DESTINATION include COMPONENT client)
# The client's headers include these as core/..., a name too common for the top of include/.
install(DIRECTORY core/ops core/sparse core/tensor DESTINATION include/linalgd/detail/core COMPONENT client
  FILES_MATCHING PATTERN *.h)
target_include_directories(linalgd_client PUBLIC $<INSTALL_INTERFACE:include> $<INSTALL_INTERFACE:include/linalgd/detail>)

set(version_file ${PROJECT_BINARY_DIR}/linalgdConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)
install(EXPORT linalgd NAMESPACE linalgd:: FILE linalgdTargets.cmake DESTINATION lib/cmake/linalgd COMPONENT client)
install(FILES cmake/linalgdConfig.cmake ${version_file} DESTINATION lib/cmake/linalgd COMPONENT client)

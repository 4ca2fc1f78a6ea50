linalgd_sources(sources *.cc */*.cc)
linalgd_library(linalgd_backend SOURCES ${sources} PUBLIC linalgd_ops PRIVATE ${CMAKE_DL_LIBS})

# A module is loaded only by a program built from the same version of the headers that they share.
set(core ${PROJECT_SOURCE_DIR}/core)
file(GLOB_RECURSE shared_headers CONFIGURE_DEPENDS ${core}/backend/*.h ${core}/ops/*.h ${core}/tensor/*.h)
list(APPEND shared_headers ${core}/sparse/pattern.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shared_headers})
set(fingerprint "${CMAKE_CXX_COMPILER_ID}")
foreach(header IN LISTS shared_headers)
  file(READ ${header} text)
  string(SHA256 fingerprint "${fingerprint}${text}")
endforeach()
string(SUBSTRING ${fingerprint} 0 12 fingerprint)
set_source_files_properties(module.cc PROPERTIES
  COMPILE_DEFINITIONS "LINALGD_BUILD_ID=\"${PROJECT_VERSION}-${fingerprint}\"")

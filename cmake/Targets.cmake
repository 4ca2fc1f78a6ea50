# Helpers that declare the project's targets.

# Sets `variable` to the sources that match the patterns, in their order, so that a new file needs no line here.
function(linalgd_sources variable)
  set(sources)
  foreach(pattern IN LISTS ARGN)
    file(GLOB found CONFIGURE_DEPENDS ${pattern})
    list(APPEND sources ${found})
  endforeach()
  list(REMOVE_DUPLICATES sources)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# A static library whose headers are included by their path from the repository's root.
function(linalgd_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Building this builds every back end; programs that load them depend on it.
if(LINALGD_PROGRAMS)
  add_custom_target(backends)
endif()

# The back-end module lib/linalgd/<name>.so, as target linalgd_<name>. It exports its factory and nothing else, so
# code built with other -march flags can never be picked up by the rest of the process.
function(linalgd_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PRIVATE")
  add_library(linalgd_${name} MODULE ${arg_SOURCES})
  target_link_libraries(linalgd_${name} PRIVATE linalgd_backend ${arg_PRIVATE})
  target_link_options(linalgd_${name} PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/backend.map)
  set_target_properties(linalgd_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/linalgd)
  add_dependencies(backends linalgd_${name})
  set_property(GLOBAL APPEND PROPERTY LINALGD_BACKENDS linalgd_${name})
endfunction()

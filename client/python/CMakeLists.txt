# The extension module of the Python package. The build's folder site/ holds the whole package, for PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
# nanobind uses the stable ABI only if this target exists. CMake 3.25 lacks it, and on Linux it is only the headers.
if(NOT TARGET Python::SABIModule)
  add_library(Python::SABIModule ALIAS Python::Module)
endif()
find_package(nanobind CONFIG REQUIRED)

linalgd_sources(sources binding/*.cc)
nanobind_add_module(linalgd_python STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(linalgd_python PRIVATE linalgd::client PkgConfig::grpc)
# Programs also load grpcio and PyTorch, which have their own gRPC and Protobuf.
target_link_options(linalgd_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)

set(package ${PROJECT_BINARY_DIR}/site/linalgd)
set_target_properties(linalgd_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/linalgd
  linalgd/*.py linalgd/*.pyi linalgd/py.typed linalgd/array_api linalgd/cli linalgd/_program)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/linalgd/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

# What a wheel holds besides the Python files. The daemon finds its back ends in ../lib/linalgd.
if(SKBUILD)
  set(carried linalgd_python)
  install(TARGETS linalgd_python LIBRARY DESTINATION linalgd)
  if(LINALGD_PROGRAMS)
    get_property(backends GLOBAL PROPERTY LINALGD_BACKENDS)
    list(APPEND carried linalgd ${backends})
    install(TARGETS linalgd ${backends}
      RUNTIME DESTINATION linalgd/_daemon/bin LIBRARY DESTINATION linalgd/_daemon/lib/linalgd)
  endif()
  add_custom_target(wheel_contents DEPENDS ${carried})
  # Libraries outside the loader's folders, such as conda's or the CUDA toolkit's, stay within reach.
  set_target_properties(${carried} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(LINALGD_CUDA)
    # Where the extra `cuda` puts NVIDIA's libraries.
    set_target_properties(linalgd_cuda linalgd-nvrtc PROPERTIES INSTALL_RPATH $ORIGIN/../../../../nvidia/cu13/lib)
  endif()
endif()

# The type stubs and the array reference are committed, and the target `generate` brings them up to date.
if(LINALGD_TESTS)
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  set(python ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/site ${Python_EXECUTABLE} -B)
  add_custom_target(generate_stubs
    COMMAND ${python} ${here}/write_stubs.py ${here}/linalgd/_program/signatures.pyi
    COMMAND ${python} ${here}/write_reference.py ${PROJECT_SOURCE_DIR}/docs/array-reference.md
    COMMAND ${python} ${nanobind_DIR}/../stubgen.py --quiet --include-private
      --module linalgd._native --output-file ${here}/linalgd/_native.pyi
    DEPENDS linalgd_python)
  add_dependencies(generate generate_stubs)
endif()

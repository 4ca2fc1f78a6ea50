add_subdirectory(conformance)
add_subdirectory(core)
add_subdirectory(wire)
add_subdirectory(server)

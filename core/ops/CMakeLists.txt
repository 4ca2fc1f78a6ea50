linalgd_library(linalgd_ops
  SOURCES
    add.cc astype.cc attributes.cc bind.cc cholesky.cc copy.cc determinant.cc dgmm.cc gemm.cc gemv.cc in_double.cc
    inverse.cc iterative_solve.cc least_squares.cc lu_factor.cc lu_solve.cc module.cc precision.cc product.cc
    registry.cc report.cc signature.cc solve.cc sparse_copies.cc sparse_product.cc sparse_triangular.cc swap_rows.cc
    triangle_check.cc triangular_solve.cc
  PUBLIC linalgd_sparse)

# A module is loaded only by a program built from the same version of the headers that they share.
file(GLOB shared_headers ${PROJECT_SOURCE_DIR}/core/tensor/*.h ${PROJECT_SOURCE_DIR}/core/ops/*.h
  ${PROJECT_SOURCE_DIR}/core/sparse/pattern.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shared_headers})
set(fingerprint "${CMAKE_CXX_COMPILER_ID}")
foreach(header IN LISTS shared_headers)
  file(READ ${header} text)
  string(SHA256 fingerprint "${fingerprint}${text}")
endforeach()
string(SUBSTRING ${fingerprint} 0 12 fingerprint)
set_source_files_properties(module.cc PROPERTIES
  COMPILE_DEFINITIONS "LINALGD_BUILD_ID=\"${PROJECT_VERSION}-${fingerprint}\"")

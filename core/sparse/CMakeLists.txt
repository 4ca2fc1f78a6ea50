linalgd_library(linalgd_sparse
  SOURCES analysis.cc conversion.cc coordinates.cc format.cc
  PUBLIC linalgd_tensor absl::function_ref)

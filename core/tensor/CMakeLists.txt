linalgd_sources(sources *.cc)
linalgd_library(linalgd_tensor
  SOURCES ${sources}
  PUBLIC absl::cord absl::inlined_vector absl::status absl::statusor absl::strings fmt::fmt)

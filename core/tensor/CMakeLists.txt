linalgd_library(linalgd_tensor
  SOURCES buffer.cc dtype.cc error.cc half.cc shape.cc strided_copy.cc view.cc
  PUBLIC absl::cord absl::inlined_vector absl::status absl::statusor absl::strings fmt::fmt)

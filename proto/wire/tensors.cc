#include "proto/wire/tensors.h"

namespace linalg::wire {

void Describe(const View& view, v1::Tensor& tensor) {
  tensor.set_dtype(ToProto(view.dtype));
  tensor.mutable_shape()->Assign(view.shape.begin(), view.shape.end());
  if (view.strides != View::Dense(view.dtype, view.shape).strides) {
    tensor.mutable_strides()->Assign(view.strides.begin(), view.strides.end());
  }
}

}  // namespace linalg::wire

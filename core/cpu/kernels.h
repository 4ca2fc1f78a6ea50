// What a CPU kernel is, and how it joins the back end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/backend/backend.h"
#include "core/cpu/team.h"
#include "core/tensor/dtype.h"

namespace linalg::cpu {

struct TeamKernel {
  void (*run)(Team&, const KernelCall&) = nullptr;
  int64_t (*scratch_bytes)(int threads, const KernelCall&) = nullptr;
};

// Makes the kernel for one of the dtypes that its operation lists.
using KernelFactory = TeamKernel (*)(DType);

// A constant of this type, in the kernel's own file, gives the back end its kernels for the operation of this name.
struct Registration {
  Registration(std::string_view operation, KernelFactory factory);
};

// As WithScalar, but instantiates `make` only for the types in kDTypes.
template <const auto& kDTypes, class Make>
TeamKernel KernelFor(DType dtype, const Make& make) {
  return WithScalar(dtype, [&]<class T>() {
    if constexpr (std::find(kDTypes.begin(), kDTypes.end(), DTypeOf<T>()) != kDTypes.end()) {
      return make.template operator()<T>();
    } else {
      return TeamKernel{};
    }
  });
}

// Of reading or writing one item.
inline double PassCost(const MatrixBatch& batch) { return kElementCost * batch.rows * batch.cols; }

}  // namespace linalg::cpu

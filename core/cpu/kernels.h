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

void Register(std::string_view operation, DType dtype, TeamKernel kernel);

// A constant of this type, in the kernel's own file, gives the back end its kernels for the operation of this name.
// make<T>() returns a TeamKernel, or only its `run`, for each type in kDTypes.
template <const auto& kDTypes = kFullPrecisionDTypes>
struct Registration {
  template <class Make>
  Registration(std::string_view operation, const Make& make) {
    for (const DType dtype : kDTypes) {
      WithScalar(dtype, [&]<class T>() {
        if constexpr (std::find(kDTypes.begin(), kDTypes.end(), DTypeOf<T>()) != kDTypes.end()) {
          Register(operation, dtype, {make.template operator()<T>()});
        }
      });
    }
  }
};

// Of reading or writing one item.
inline double PassCost(const MatrixBatch& batch) { return kElementCost * batch.rows * batch.cols; }

}  // namespace linalg::cpu

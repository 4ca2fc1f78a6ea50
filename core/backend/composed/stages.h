// Operations that are a fixed sequence of other kernels, and so are written once for all back ends.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/algorithms/element_steps.h"
#include "core/backend/backend.h"
#include "core/tensor/aligned_scratch.h"

namespace linalg {

// The stages of one call. They share the scratch that their temporaries leave.
class Stages {
 public:
  using Batches = std::vector<MatrixBatch>;

  Stages(const KernelTable& table, const KernelCall& call) : table_(table), call_(call), memory_(call.scratch) {}

  // Room for `count` row-major items. A single one is broadcast.
  MatrixBatch Take(DType dtype, int64_t count, int64_t rows = 1, int64_t cols = 1);

  // The arguments are on the terms of KernelCall, except that a stage with only empty results is left out.
  void Add(std::string_view operation, int64_t count, Batches operands, Batches results,
           const Attributes& attributes = {});

  void Multiply(int64_t count, const MatrixBatch& a, const MatrixBatch& b, const MatrixBatch& product) {
    Add("gemm", count, {a, b, AbsentBatch()}, {product});
  }

  // Runs `step`, in the type of the call's first operand, at each element of `count` matrices of this shape.
  void ByElement(algorithms::ElementStep step, int64_t count, const MatrixBatch& shape, Batches operands,
                 Batches results, algorithms::ElementOptions options = {});

  // Sets `info` to the first of up to two others that is not 0.
  void FirstFault(int64_t count, Batches infos, const MatrixBatch& info) {
    ByElement(algorithms::ElementStep::kFirstFault, count, info, std::move(infos), {info});
  }

  int64_t scratch_bytes() const;
  absl::Status Run(DeviceStream& stream) const;

 private:
  struct Stage {
    KernelCall Call() const {
      return {.count = count, .operands = operands, .results = results, .attributes = &attributes};
    }

    const Kernel* kernel;
    int64_t count;
    Batches operands, results;
    Attributes attributes;
  };

  const KernelTable& table_;
  const KernelCall& call_;
  AlignedScratch<256> memory_;
  std::vector<Stage> stages_;
};

// Of a call to by_element.
algorithms::ElementCall ElementCallOf(const KernelCall& call);

// In place of a result that is not wanted.
inline MatrixBatch NoColumns(DType dtype, int64_t rows) { return {.dtype = dtype, .rows = rows}; }

// Serves `operation` with the stages that `compose` adds. `table` must not move.
void Compose(KernelTable& table, std::string_view operation, void (*compose)(const KernelCall&, Stages&));

// Each family of composed operations. `table` needs their stages' kernels by the time they run.
void ComposeDecompositions(KernelTable& table);
void ComposeMatrixFunctions(KernelTable& table);

}  // namespace linalg

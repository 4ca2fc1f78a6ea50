// A call's sparse matrices, as the kernels take them.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "core/cuda/operations.h"
#include "core/cuda/sparse/launchers.h"
#include "core/cuda/status.h"
#include "core/ops/sparse/sparse.h"

namespace linalg::cuda {

inline SparseBatch SparseOperandOf(const KernelCall& call) { return {call.count, PatternOf(call), call.operands[0]}; }

// Sums duplicates before `Plan` runs, since its kernels may read an entry many times, and with one thread. It then gets
// values in the order of the entries, and a pattern that says so; but if its result is stored like the values, it keeps
// the pattern with duplicates.
template <class Plan, bool kResultHasPattern = false>
class AfterSumming {
 public:
  template <class... Context>
  AfterSumming(const KernelCall& call, Scratch& scratch, Context&... context)
      : given_(call),
        operands_(call.operands.begin(), call.operands.end()),
        patterns_(call.patterns.begin(), call.patterns.end()),
        summed_(Summed(scratch)),
        plan_(summed_, scratch, context...) {}
  AfterSumming(const AfterSumming&) = delete;
  AfterSumming& operator=(const AfterSumming&) = delete;

  absl::Status Run(CudaStream& stream) const {
    if (given_.patterns[0].has_duplicates()) {
      SparseBatch a = SparseOperandOf(given_);
      a.count = DistinctItems(a.values, a.count);
      LINALG_RETURN_IF_ERROR(Check(LaunchSumDuplicates(stream, a, operands_[0])));
    }
    return plan_.Run(stream);
  }

 private:
  KernelCall Summed(Scratch& scratch) {
    if (PatternInfo& pattern = patterns_[0]; pattern.has_duplicates()) {
      MatrixBatch& values = operands_[0];
      values = scratch.TakeMatrices(values.dtype, DistinctItems(values, given_.count), pattern.entries, 1);
      if (!kResultHasPattern) {
        // The tables that this drops are the last, so the others stay where they are.
        pattern.in_order = true;
        pattern.stored = pattern.sources = pattern.entries;
      }
    }
    KernelCall call = given_;
    call.operands = operands_;
    call.patterns = patterns_;
    return call;
  }

  const KernelCall& given_;
  absl::InlinedVector<MatrixBatch, 4> operands_;
  absl::InlinedVector<PatternInfo, 2> patterns_;
  KernelCall summed_;
  Plan plan_;
};

}  // namespace linalg::cuda

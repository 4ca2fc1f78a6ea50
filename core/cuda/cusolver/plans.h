// Decompositions by cuSOLVER, for large or few items. These are plans as Registry::Add() takes them, with
// Registry::solvers as their context. Each serves the calls of the operation that it names, for an `a` that is not
// empty. Nothing interrupts the work on one item.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/cuda/cusolver/launchers.h"
#include "core/cuda/cusolver/solver.h"

namespace linalg::cuda {

// What the plans have in common.
class VendorPlan {
 protected:
  VendorPlan(const KernelCall& call, Scratch& scratch, Solvers& solvers)
      : call_(call), solvers_(solvers), items_(call.count, call.operands[0], scratch) {}

  // Screens the items and makes the calls, which must fit `workspace_`.
  absl::Status Solve(CudaStream& stream, Screening screening, const Solvers::Calls& calls) const;

  MatrixBatch Matrix(int64_t t) const { return ItemsFrom(items_.matrices, t); }
  int32_t* SolverInfo(int64_t t) const { return static_cast<int32_t*>(ItemsFrom(items_.solver_info, t).data); }

  const KernelCall& call_;
  Solvers& solvers_;
  Screened items_;
  absl::StatusOr<Solver::Workspace> workspace_;
};

// cuSOLVER's fast routines for eigh and the SVD can be wrong without saying so, and then their vectors are not
// orthogonal. So vectors are always computed and checked, and an item that fails is done again by a slower routine.
class CheckedVendorPlan : protected VendorPlan {
 protected:
  struct Method {
    Screening screening;
    int64_t items_per_call;  // Of fast(); 0 if it is not used.
    std::function<absl::Status(Solver&, int64_t first, int64_t count)> fast;
    std::function<absl::Status(Solver&, int64_t item)> safe;
    std::vector<MatrixBatch> vectors;  // That fast() leaves.
  };

  CheckedVendorPlan(const KernelCall& call, Scratch& scratch, Solvers& solvers);

  void TakeWorkspace(Scratch& scratch, const Method& method);
  absl::Status SolveChecked(CudaStream& stream, const Method& method) const;

  MatrixBatch spare_;  // Like the items. It is free during safe().

 private:
  // Gives `solver_info`.
  absl::StatusOr<std::vector<int32_t>> SolveFast(CudaStream& stream, Solver& solver, const Method& method) const;
};

// standard_eigh.
class VendorEigh : CheckedVendorPlan {
 public:
  VendorEigh(const KernelCall& call, Scratch& scratch, Solvers& solvers);
  absl::Status Run(CudaStream& stream) const;

 private:
  // `stream` is null for sizing.
  Method ChosenMethod(CudaStream* stream) const;
  absl::Status SolveSafely(CudaStream* stream, Solver& solver, int64_t t) const;

  MatrixBatch w_, phases_;
  MatrixBatch double_a_, double_w_;  // One item in double precision.
};

// eig and eigvals. cuSOLVER always balances, which can spoil the vectors of a badly scaled matrix, so they are checked.
class VendorEig : VendorPlan {
 public:
  VendorEig(const KernelCall& call, Scratch& scratch, Solvers& solvers);
  // Gives for each item 0, unless it must be solved in another way.
  absl::StatusOr<std::vector<int32_t>> Run(CudaStream& stream) const;

 private:
  absl::Status SolveItem(Solver& solver, int64_t t) const;
  absl::Status WriteResults(CudaStream& stream) const;

  MatrixBatch w_, v_, phases_;
  MatrixBatch a_, product_, norms_;  // For the check.
};

// square_svd.
class VendorSvd : CheckedVendorPlan {
 public:
  VendorSvd(const KernelCall& call, Scratch& scratch, Solvers& solvers);
  absl::Status Run(CudaStream& stream) const;

 private:
  // `stream` is null for sizing.
  Method ChosenMethod(CudaStream* stream) const;

  MatrixBatch u_, s_, v_, phases_;
};

// householder_qr. A q of 2^31 elements or more is refused.
class VendorQr : VendorPlan {
 public:
  VendorQr(const KernelCall& call, Scratch& scratch, Solvers& solvers);
  absl::Status Run(CudaStream& stream) const;

 private:
  absl::Status Factor(CudaStream& stream, Solver& solver) const;

  MatrixBatch tau_, q_;
};

}  // namespace linalg::cuda

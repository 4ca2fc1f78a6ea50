#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/ops/attributes.h"
#include "core/ops/precision.h"
#include "linalgd/arguments.h"

namespace linalgd {

using linalg::Attributes;
using linalg::Precision;
using linalg::Side;
using linalg::Transpose;

namespace internal {
struct Graph;
}

struct GemmOptions {
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  Input c;  // Required unless beta is 0.
  Transpose trans_a = Transpose::kNone;
  Transpose trans_b = Transpose::kNone;
  std::optional<DType> result_dtype;       // float16 and bfloat16 operands may ask for float32.
  Precision precision = Precision::kFull;  // Or kTf32, for float32 and complex64.
};

struct GemvOptions {
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  Input y;  // Required unless beta is 0.
  Transpose trans = Transpose::kNone;
  std::optional<DType> result_dtype;
};

struct DgmmOptions {
  Side side = Side::kRight;
  std::optional<DType> result_dtype;
};

// Numbers or tensors, which broadcast with the operands. Absent is 1.
struct AddOptions {
  Input alpha;
  Input beta;
};

struct SolveOptions {
  Transpose trans = Transpose::kNone;
  Precision precision = Precision::kFull;  // Or kRefined, for Solve in float64 and complex128.
};

// As LAPACK's laswp: rows count from 1, and an increment of -1 undoes the exchanges.
struct SwapRowsOptions {
  std::optional<int64_t> k1;
  std::optional<int64_t> k2;
  std::optional<int64_t> increment;
};

struct Factors {
  Value lu;
  Value pivots;  // int32 row exchanges that count from 1, as LAPACK's.
};

// Operations to run as one call, so that what passes between them stays on the daemon. Client::Run cuts a large batch
// into chunks, and reports the first mistake made while building. A program may be run any number of times, and reads
// its inputs' memory afresh each time.
//
// The operations, their shapes and their semantics are those of linalg/v1/operations.proto.
class Program {
 public:
  Program();
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  Value Gemm(const Input& a, const Input& b, const GemmOptions& options = {});
  Value Gemv(const Input& a, const Input& x, const GemvOptions& options = {});
  Value Dgmm(const Input& a, const Input& d, const DgmmOptions& options = {});
  Value Add(const Input& a, const Input& b, const AddOptions& options = {});
  Factors LuFactor(const Input& a);
  Value LuSolve(const Input& lu, const Input& pivots, const Input& b, const SolveOptions& options = {});
  Value Solve(const Input& a, const Input& b, const SolveOptions& options = {});
  Value SwapRows(const Input& a, const Input& pivots, const SwapRowsOptions& options = {});

  // Any operation, by its name in Step. Operands and results are in the order of its messages.
  std::vector<Value> Apply(std::string_view name, const std::vector<Input>& operands, Attributes attributes = {});

  // One value may be stored in several places.
  void Store(const Input& value, Output destination);

  const internal::Graph& graph() const { return *graph_; }

 private:
  std::unique_ptr<internal::Graph> graph_;
};

}  // namespace linalgd

#include "core/bench/workload.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>

#include "core/ops/registry.h"
#include "core/tensor/error.h"
#include "core/tensor/strided_copy.h"

namespace linalg::bench {
namespace {

using Wide = std::complex<long double>;

bool IsSingle(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kComplex64; }

// Uniform in [-1, 1), by SplitMix64: the standard engines would take seconds for each gibibyte.
template <class Real>
void FillUniform(const Buffer& buffer, uint64_t& state) {
  for (Real& value : std::span(reinterpret_cast<Real*>(buffer.data()), buffer.size() / sizeof(Real))) {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    value = static_cast<Real>(static_cast<int64_t>(bits ^ (bits >> 31))) * Real{0x1p-63};
  }
}

Wide At(const Array& array, int64_t item, int64_t row, int64_t col) {
  const Dims& strides = array.view.strides;
  return WithScalar(array.view.dtype, [&]<class T>() -> Wide {
    const T value =
        reinterpret_cast<const T*>(array.data.data())[item * strides[0] + row * strides[1] + col * strides[2]];
    if constexpr (IsComplex(DTypeOf<T>())) {
      return value;
    } else {
      return static_cast<double>(value);
    }
  });
}

std::vector<Dims> SolveShapes(int64_t n) { return {{n, n}, {n, 1}}; }

// |b - A x| / (|A| |x| u) in the 1-norm.
double SolveRatio(const Problem& problem, std::span<const Array> results, int64_t item) {
  const Array& a = problem.operands[0];
  const Array& b = problem.operands[1];
  const Array& x = results[0];
  if (reinterpret_cast<const int32_t*>(results[1].data.data())[item] != 0) {
    return std::numeric_limits<double>::infinity();
  }
  const int64_t n = problem.binding.size('n');
  long double error = 0;
  long double a_norm = 0;
  long double x_norm = 0;
  for (int64_t i = 0; i < n; ++i) {
    Wide residual = At(b, item, i, 0);
    long double column_sum = 0;
    for (int64_t j = 0; j < n; ++j) {
      residual -= At(a, item, i, j) * At(x, item, j, 0);
      column_sum += std::abs(At(a, item, j, i));
    }
    error += std::abs(residual);
    a_norm = std::max(a_norm, column_sum);
    x_norm += std::abs(At(x, item, i, 0));
  }
  return error / (a_norm * x_norm * (IsSingle(problem.binding.dtype) ? 0x1p-24 : 0x1p-53));
}

double LuBound(int64_t n) { return 30 * std::max(1.0, n / 1024.0); }

}  // namespace

int64_t Problem::bytes_moved() const {
  int64_t bytes = 0;
  for (const Array& operand : operands) bytes += operand.view.bytes();
  for (const BoundResult& result : binding.results) bytes += ElementCount(result.shape) * SizeOf(result.dtype);
  return bytes;
}

std::span<const Workload> AllWorkloads() {
  static const Workload kWorkloads[] = {{SolveOperation(), SolveShapes, SolveRatio, LuBound}};
  return kWorkloads;
}

absl::StatusOr<Problem> MakeProblem(const Workload& workload, DType dtype, int64_t n, int64_t operand_bytes,
                                    uint64_t seed) {
  std::vector<Dims> shapes = workload.item_shapes(n);
  int64_t item_bytes = 0;
  for (const Dims& shape : shapes) item_bytes += ElementCount(shape) * SizeOf(dtype);

  Problem problem{.operation = &workload.operation};
  std::vector<std::optional<View>> views(workload.operation.signature.operands.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    shapes[i].insert(shapes[i].begin(), std::max<int64_t>(operand_bytes / item_bytes, 1));
    LINALG_RETURN_IF_ERROR(CheckShape(shapes[i]));
    views[i] = View::Dense(dtype, shapes[i]);
    LINALG_ASSIGN_OR_RETURN(const Buffer data, AllocateHost(views[i]->bytes()));
    (IsSingle(dtype) ? FillUniform<float> : FillUniform<double>)(data, seed);
    problem.operands.push_back({*views[i], data});
  }
  LINALG_ASSIGN_OR_RETURN(problem.binding, Bind(workload.operation, views, {}));
  return problem;
}

double WorstRatio(const Workload& workload, const Problem& problem, std::span<const Array> results) {
  const int64_t samples = std::min<int64_t>(problem.count(), 256);
  double worst = 0;
  for (int64_t i = 0; i < samples; ++i) {
    const double ratio =
        workload.ratio(problem, results, i * (problem.count() - 1) / std::max<int64_t>(samples - 1, 1));
    if (std::isnan(ratio)) return ratio;
    worst = std::max(worst, ratio);
  }
  return worst;
}

absl::StatusOr<Array> ToColumnMajor(const Array& array) {
  Array copy{View::Dense(array.view.dtype, array.view.shape, Layout::kColumnMajor)};
  LINALG_ASSIGN_OR_RETURN(copy.data, AllocateHost(copy.view.bytes()));
  StridedCopy(array.data.data(), array.view, copy.data.data(), copy.view);
  return copy;
}

}  // namespace linalg::bench

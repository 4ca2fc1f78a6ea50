#include <cmath>

#include "client/cpp/arrays/recording.h"

namespace linalgd {
namespace {

using internal::Constant;
using internal::LazyGraph;
using internal::Refusal;
using Kind = Number::Kind;

Resident Progression(LazyGraph& graph, const Number& start, const Number& step, int64_t count, DType computed,
                     DType dtype) {
  return internal::Apply("arange", {Constant(graph, start, computed), Constant(graph, step, computed)},
                         linalg::Attributes().Set("count", count).Set("dtype", dtype));
}

Resident RealLinspace(LazyGraph& graph, double start, double stop, int64_t count, bool endpoint, DType dtype) {
  const auto gaps = static_cast<double>(std::max<int64_t>(endpoint ? count - 1 : count, 1));
  Resident values;
  if (std::isfinite(stop - start)) {
    values = Progression(graph, start, (stop - start) / gaps, count, DType::kFloat64, DType::kFloat64);
  } else {
    values = Progression(graph, start / 2, (stop / 2 - start / 2) / gaps, count, DType::kFloat64, DType::kFloat64) * 2;
  }
  if (endpoint && count > 1) values = Updated(values, {-1}, stop);
  return internal::As(IsInteger(dtype) ? Floor(values) : values, dtype);
}

// Compares each column's number with its row's plus k. That depends on the diagonal alone, so the rows are views of
// one.
Resident Diagonals(LazyGraph& graph, int64_t rows, int64_t columns, int64_t k, linalg::Function comparison) {
  const Resident diagonals = Elementwise(comparison, std::array<Operand, 2>{internal::Positions(graph, rows + columns),
                                                                            std::clamp(k, -rows, columns) + rows});
  LINALGD_PASS_ON(diagonals);
  linalg::View view = linalg::View::Dense(DType::kBool, {rows, columns});
  view.offset = rows;
  view.strides = {-1, 1};
  return internal::Viewed(diagonals, std::move(view));
}

Resident Masked(const Resident& x, int64_t k, linalg::Function comparison) {
  LINALGD_PASS_ON(x);
  if (x.rank() < 2)
    return Refusal(Reason::kShapeMismatch, "a triangle needs two axes, but the shape is {}",
                   linalg::FormatDims(x.shape()));
  return Where(Diagonals(*x.value()->graph, x.shape()[x.rank() - 2], x.shape().back(), k, comparison), x, false);
}

}  // namespace

Resident internal::Positions(LazyGraph& graph, int64_t count) {
  return Progression(graph, 0, 1, count, DType::kInt64, DType::kInt64);
}

Resident AsArray(const Client& client, const Input& array) {
  if (const auto* host = std::get_if<internal::HostArray>(&array.source())) return client.graph()->FromHost(*host);
  if (const auto* resident = std::get_if<Resident>(&array.source())) return *resident;
  const auto* number = std::get_if<std::complex<double>>(&array.source());
  if (number == nullptr) return Refusal(Reason::kInvalidParameter, "an array is made from memory or from a number");
  return Full(client, {}, number->imag() == 0 ? Number(number->real()) : Number(*number));
}

Resident Full(const Client& client, const Dims& shape, const Number& value, std::optional<DType> dtype) {
  return BroadcastTo(Constant(*client.graph(), value, dtype.value_or(internal::DTypeOf(value))), shape);
}

Resident Arange(const Client& client, const Number& start, const Number& stop, const Number& step,
                std::optional<DType> dtype) {
  const Kind kind = std::max({start.kind, stop.kind, step.kind});
  if (kind == Kind::kComplex) return Refusal(Reason::kUnsupportedDtype, "arange: the bounds and the step must be real");
  if (step.value == 0.0) return Refusal(Reason::kInvalidParameter, "arange: the step must not be 0");
  double count = std::ceil((stop.value.real() - start.value.real()) / step.value.real());
  const bool is_exact =
      kind <= Kind::kInteger && std::max({abs(start.value), abs(stop.value), abs(step.value)}) < 0x1p100;
  if (is_exact) {
    count =
        static_cast<double>((stop.integer - start.integer + step.integer - (step.integer > 0 ? 1 : -1)) / step.integer);
  }
  if (!(count <= linalg::kMaxElements))
    return Refusal(Reason::kInvalidParameter, "arange: it would have {} elements", count);
  const auto length = static_cast<int64_t>(std::max(count, 0.0));
  const DType result = dtype.value_or(kind <= Kind::kInteger ? DType::kInt64 : DType::kFloat64);
  LazyGraph& graph = *client.graph();
  if (!is_exact || !IsInteger(result)) return Progression(graph, start, step, length, DType::kFloat64, result);
  for (const absl::int128 end : {start.integer, start.integer + (length - 1) * step.integer}) {
    if (Resident bound = Constant(graph, end, result); length > 0 && bound.empty()) return bound;
  }
  const auto wrapped = [](const Number& number) { return static_cast<int64_t>(absl::Int128Low64(number.integer)); };
  return Progression(graph, wrapped(start), wrapped(step), length, DType::kInt64, result);
}

Resident Linspace(const Client& client, const Number& start, const Number& stop, int64_t count,
                  std::optional<DType> dtype, bool endpoint) {
  if (count < 0)
    return Refusal(Reason::kInvalidParameter, "linspace: the count must not be negative, but is {}", count);
  LazyGraph& graph = *client.graph();
  if (std::max(start.kind, stop.kind) != Kind::kComplex) {
    return RealLinspace(graph, start.value.real(), stop.value.real(), count, endpoint, dtype.value_or(DType::kFloat64));
  }
  const Resident real = RealLinspace(graph, start.value.real(), stop.value.real(), count, endpoint, DType::kFloat64);
  const Resident imag = RealLinspace(graph, start.value.imag(), stop.value.imag(), count, endpoint, DType::kFloat64);
  return internal::As(real + imag * std::complex(0.0, 1.0), dtype.value_or(DType::kComplex128));
}

Resident Eye(const Client& client, int64_t rows, int64_t columns, int64_t k, DType dtype) {
  Resident zeros = Full(client, {rows, columns}, 0, dtype);
  if (zeros.empty() || rows * columns == 0 || k >= columns || k <= -rows) return zeros;
  const int64_t first = k >= 0 ? k : -k * columns;
  const Slice diagonal{first, first + (Diagonal(zeros, k).size() - 1) * (columns + 1) + 1, columns + 1};
  return Reshape(Updated(internal::Flattened(zeros), {diagonal}, true), zeros.shape());
}

Resident Tril(const Resident& x, int64_t k) { return Masked(x, k, linalg::Function::kLessEqual); }
Resident Triu(const Resident& x, int64_t k) { return Masked(x, k, linalg::Function::kGreaterEqual); }

}  // namespace linalgd

#include "tests/conformance/sparse/batch.h"

#include <algorithm>
#include <cmath>

namespace linalg::conformance {
namespace {

using testing::AssertionFailure;
using testing::AssertionSuccess;
// A multiple of 2^-8 from -1 to 1.
double Noise(int64_t item, int64_t row, int64_t column, uint64_t part) {
  uint64_t bits = part;
  for (const int64_t number : {item, row, column, item})
    bits = ((bits ^ (bits >> 29)) + number + 1) * 0x9E3779B97F4A7C15;
  return static_cast<double>((bits >> 40) % 513) / 256 - 1;
}

Rows Transposed(const Rows& rows, int64_t columns, Transpose op) {
  if (op == Transpose::kNone) return rows;
  Rows transposed(columns);
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    for (const auto& [j, value] : rows[i]) transposed[j][i] = op == Transpose::kTranspose ? value : std::conj(value);
  }
  return transposed;
}

Rows TriangleOf(Rows rows, Triangle triangle, bool unit) {
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    std::erase_if(rows[i], [&](const auto& at) { return triangle == Triangle::kLower ? at.first > i : at.first < i; });
    if (unit) rows[i][i] = 1;
  }
  return rows;
}

// One item as core/verify takes it.
struct Compressed {
  Compressed(const Rows& rows, DType dtype) : values{dtype} {
    for (const auto& row : rows) {
      for (const auto& [column, value] : row) {
        pattern.indices.push_back(column);
        values.values.push_back(value);
      }
      pattern.offsets.push_back(pattern.entries());
    }
    values.shape = {pattern.entries()};
  }

  verify::Csr pattern;
  Tensor values;
};

// Whether each item of `result` is alpha rows(item) b + beta c. All have the same batch.
AssertionResult AreProducts(const Tensor& result, const std::function<Rows(int64_t)>& rows, const Tensor& b,
                            const std::optional<Tensor>& c = std::nullopt, const verify::Options& options = {}) {
  for (int64_t t = 0; t < result.items(); ++t) {
    const Compressed a(rows(t), result.dtype);
    const Operands operands = {a.values, std::nullopt, b.Item(t), c ? std::optional(c->Item(t)) : std::nullopt};
    AssertionResult right = Passes("sparse_gemm", operands, {result.Item(t)}, options, &a.pattern);
    if (!right) return right << " (item " << t << " of the batch)";
  }
  return AssertionSuccess();
}

AssertionResult AreFactors(std::string_view operation, const Tensor& factors, const SparseBatch& a) {
  const SparseBatch found = a.With(factors);
  for (int64_t t = 0; t < ElementCount(a.batch()); ++t) {
    const Compressed item(a.RowsOf(t), factors.dtype);
    AssertionResult right =
        Passes(operation, {item.values}, {Compressed(found.RowsOf(t), factors.dtype).values}, {}, &item.pattern);
    if (!right) return right << " (item " << t << " of the batch)";
  }
  return AssertionSuccess();
}

AssertionResult IsZeroWhereUnused(const Tensor& factors, const SparseBatch& a, bool lower_only) {
  if (factors.shape != a.values.shape) return HasShape(factors, a.values.shape);
  std::set<Place> seen;
  for (int64_t p = 0; p < a.pattern.stored(); ++p) {
    const std::optional<Place>& place = a.pattern.places[p];
    if (place && seen.insert(*place).second && (!lower_only || place->second <= place->first)) continue;
    for (int64_t at = p; at < std::ssize(factors.values); at += a.pattern.stored()) {
      if (factors.values[at] != 0.0) return AssertionFailure() << "the unused value " << at << " is not 0";
    }
  }
  return AssertionSuccess();
}

}  // namespace

SparseBatch SparseBatch::Generate(EncodedPattern pattern, DType dtype, const Dims& batch,
                                  const Tensor::Formula& formula) {
  const int64_t stored = pattern.stored();
  Tensor values = Tensor::Full(dtype, Join(batch, {stored}), Scalar(kNan, kNan));
  std::map<Place, int64_t> firsts;
  for (int64_t p = 0; p < stored; ++p) {
    const std::optional<Place>& place = pattern.places[p];
    if (!place) continue;
    const int64_t first = firsts.emplace(*place, p).first->second;
    const bool chosen = pattern.structure.places.contains(*place);
    for (int64_t item = 0; item < ElementCount(batch); ++item) {
      Scalar* own = &values.values[item * stored];
      if (first == p) {
        own[p] = chosen ? Round(dtype, formula(item, place->first, place->second)) : 0;
      } else {
        own[p] = Noise(item, p, 0, 0);
        own[first] = Round(dtype, own[first] - own[p]);
      }
    }
  }
  return {std::move(pattern), std::move(values)};
}

SparseBatch SparseBatch::Dominant(EncodedPattern pattern, DType dtype, const Dims& batch, bool hermitian) {
  std::vector<double> weights(std::max(pattern.structure.rows, pattern.structure.columns));
  for (const auto& [row, column] : pattern.structure.places) {
    weights[row] += hermitian ? 0.75 : 1.5;
    weights[column] += hermitian ? 0.75 : 1.5;
  }
  return Generate(std::move(pattern), dtype, batch, [&](int64_t item, int64_t row, int64_t column) {
    const bool mirrored = hermitian && column > row;
    if (mirrored) std::swap(row, column);
    const Scalar noise(Noise(item, row, column, 1), Noise(item, row, column, 2));
    if (row == column) return weights[row] + (hermitian ? noise.real() : noise);
    return mirrored ? std::conj(noise) : noise;
  });
}

SparseBatch SparseBatch::WithBatch(const Dims& target) const {
  return With(values.BroadcastTo(Join(target, {pattern.stored()})));
}

Rows SparseBatch::RowsOf(int64_t item, Transpose op) const {
  Rows rows(pattern.structure.rows);
  for (int64_t p = 0; p < pattern.stored(); ++p) {
    if (const std::optional<Place>& place = pattern.places[p]) {
      rows[place->first][place->second] += values.values[item * pattern.stored() + p];
    }
  }
  return Transposed(rows, pattern.structure.columns, op);
}

Tensor SparseBatch::Dense() const {
  Tensor dense = Tensor::Full(values.dtype, Join(batch(), {pattern.structure.rows, pattern.structure.columns}), 0);
  for (int64_t item = 0; item < dense.items(); ++item) {
    const Rows rows = RowsOf(item);
    for (int64_t i = 0; i < dense.rows(); ++i) {
      for (const auto& [j, value] : rows[i]) dense.at(item, i, j) = value;
    }
  }
  return dense;
}

void SparseBatch::Set(int64_t item, Place place, Scalar value) {
  for (int64_t p = 0; p < pattern.stored(); ++p) {
    if (pattern.places[p] == place)
      values.values[item * pattern.stored() + p] = Round(values.dtype, std::exchange(value, 0));
  }
}

AssertionResult IsSparseProduct(const Tensor& result, Scalar alpha, const SparseBatch& a, Transpose op, const Tensor& b,
                                Scalar beta, const std::optional<Tensor>& c) {
  const Dims batch = JointShape(JointShape(a.batch(), b.batch()), c ? c->batch() : Dims());
  const int64_t height = op == Transpose::kNone ? a.pattern.structure.rows : a.pattern.structure.columns;
  if (AssertionResult shaped = HasShape(result, Join(batch, {height, b.cols()})); !shaped) return shaped;
  const SparseBatch all_a = a.WithBatch(batch);
  return AreProducts(result, [&](int64_t t) { return all_a.RowsOf(t, op); }, b.WithBatch(batch),
                     c ? std::optional(c->WithBatch(batch)) : std::nullopt, {.alpha = alpha, .beta = beta});
}

AssertionResult IsTriangularSolution(const Tensor& x, const SparseBatch& a, const TriangularSettings& settings,
                                     const Tensor& b) {
  const Dims batch = JointShape(a.batch(), b.batch());
  const Tensor all_b = b.WithBatch(batch);
  if (AssertionResult shaped = HasShape(x, all_b.shape); !shaped) return shaped;
  const SparseBatch all_a = a.WithBatch(batch);
  const auto rows = [&](int64_t t) {
    return Transposed(TriangleOf(all_a.RowsOf(t), settings.triangle, settings.unit_diagonal), x.rows(), settings.trans);
  };
  return AreProducts(all_b, rows, x);
}

AssertionResult IsIlu0(const Tensor& lu, const SparseBatch& a) {
  const AssertionResult tidy = IsZeroWhereUnused(lu, a, /*lower_only=*/false);
  return tidy ? AreFactors("ilu0", lu, a) : tidy;
}

AssertionResult IsIc0(const Tensor& l, const SparseBatch& a) {
  const AssertionResult tidy = IsZeroWhereUnused(l, a, /*lower_only=*/true);
  return tidy ? AreFactors("ic0", l, a) : tidy;
}

std::vector<double> TrueResiduals(const Tensor& x, const SparseBatch& a, const Tensor& b) {
  const SparseBatch all_a = a.WithBatch(x.batch());
  const Tensor all_b = b.WithBatch(x.batch());
  std::vector<double> residuals(x.items());
  for (int64_t t = 0; t < x.items(); ++t) {
    const Compressed item(all_a.RowsOf(t), x.dtype);
    residuals[t] =
        verify::FindCheck("iterative_solve")
            ->error({{item.values.Matrix(0), {}, all_b.Matrix(t)}, {x.Matrix(t)}, {.rtol = 1}, &item.pattern});
  }
  return residuals;
}

}  // namespace linalg::conformance

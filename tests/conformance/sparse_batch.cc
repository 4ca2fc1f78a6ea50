#include "tests/conformance/sparse_batch.h"

#include <algorithm>
#include <cmath>

namespace linalg::conformance {
namespace {

using testing::AssertionFailure;
using testing::AssertionSuccess;
using Wide = std::complex<long double>;

// An exact sum of products, and the size of its terms.
class Sum {
 public:
  void Add(Wide a, Wide b = 1) {
    value_ += Wide(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
    gauge_ += (std::abs(a.real()) + std::abs(a.imag())) * (std::abs(b.real()) + std::abs(b.imag()));
    ++terms_;
  }

  void AddRow(Scalar factor, const std::map<int64_t, Scalar>& row, const Tensor& x, int64_t item, int64_t column) {
    for (const auto& [k, value] : row) Add(Wide(factor) * Wide(value), x.at(item, k, column));
  }

  bool Equals(DType dtype, Scalar actual) const {
    const double bound = 16 * std::max(1.0, std::sqrt(terms_ / 256.0)) * Limits::Of(dtype).epsilon;
    const Wide error = value_ - Wide(actual);
    return std::abs(error.real()) + std::abs(error.imag()) <= bound * gauge_;
  }

  Wide value() const { return value_; }

 private:
  Wide value_;
  long double gauge_ = 0;
  int terms_ = 0;
};

AssertionResult Wrong(int64_t item, int64_t row, int64_t column, const Sum& sum, Scalar wanted) {
  return AssertionFailure() << "item " << item << ", row " << row << ", column " << column << ": " << sum.value()
                            << " differs from " << wanted;
}

AssertionResult WrongShape(const Tensor& tensor) {
  return AssertionFailure() << "the shape " << FormatDims(tensor.shape) << " is wrong";
}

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

// Whether the product of `left` and the transpose of `right` is `a` wherever that has an entry.
AssertionResult AgreesOnPattern(DType dtype, int64_t item, const Rows& left, const Rows& right, const Rows& a) {
  for (int64_t i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, wanted] : a[i]) {
      const auto [shorter, longer] =
          std::minmax(left[i], right[j], [](const auto& x, const auto& y) { return x.size() < y.size(); });
      Sum sum;
      for (const auto& [k, value] : shorter) {
        if (const auto other = longer.find(k); other != longer.end()) sum.Add(value, other->second);
      }
      if (!sum.Equals(dtype, wanted)) return Wrong(item, i, j, sum, wanted);
    }
  }
  return AssertionSuccess();
}

AssertionResult IsZeroWhereUnused(const Tensor& factors, const SparseBatch& a, bool lower_only) {
  if (factors.shape != a.values.shape) return WrongShape(factors);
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
  if (result.shape != Join(batch, {height, b.cols()})) return WrongShape(result);
  const SparseBatch all_a = a.WithBatch(batch);
  const Tensor all_b = b.WithBatch(batch);
  const Tensor all_c = c ? c->WithBatch(batch) : Tensor();
  for (int64_t item = 0; item < result.items(); ++item) {
    const Rows rows = all_a.RowsOf(item, op);
    for (int64_t at = 0; at < height * b.cols(); ++at) {
      const int64_t i = at / b.cols();
      const int64_t j = at % b.cols();
      Sum sum;
      if (alpha != 0.0) sum.AddRow(alpha, rows[i], all_b, item, j);
      if (beta != 0.0) sum.Add(beta, all_c.at(item, i, j));
      if (!sum.Equals(result.dtype, result.at(item, i, j))) return Wrong(item, i, j, sum, result.at(item, i, j));
    }
  }
  return AssertionSuccess();
}

AssertionResult IsTriangularSolution(const Tensor& x, const SparseBatch& a, const TriangularSettings& settings,
                                     const Tensor& b) {
  const Dims batch = JointShape(a.batch(), b.batch());
  const Tensor all_b = b.WithBatch(batch);
  if (x.shape != all_b.shape) return WrongShape(x);
  const SparseBatch all_a = a.WithBatch(batch);
  for (int64_t item = 0; item < x.items(); ++item) {
    const Rows rows =
        Transposed(TriangleOf(all_a.RowsOf(item), settings.triangle, settings.unit_diagonal), x.rows(), settings.trans);
    for (int64_t at = 0; at < x.rows() * x.cols(); ++at) {
      const int64_t i = at / x.cols();
      const int64_t j = at % x.cols();
      Sum sum;
      sum.AddRow(1, rows[i], x, item, j);
      if (!sum.Equals(x.dtype, all_b.at(item, i, j))) return Wrong(item, i, j, sum, all_b.at(item, i, j));
    }
  }
  return AssertionSuccess();
}

AssertionResult IsIlu0(const Tensor& lu, const SparseBatch& a) {
  AssertionResult result = IsZeroWhereUnused(lu, a, /*lower_only=*/false);
  const SparseBatch factors = a.With(lu);
  for (int64_t item = 0; result && item < ElementCount(a.batch()); ++item) {
    result = AgreesOnPattern(lu.dtype, item, TriangleOf(factors.RowsOf(item), Triangle::kLower, /*unit=*/true),
                             TriangleOf(factors.RowsOf(item, Transpose::kTranspose), Triangle::kLower, /*unit=*/false),
                             a.RowsOf(item));
  }
  return result;
}

AssertionResult IsIc0(const Tensor& l, const SparseBatch& a) {
  AssertionResult result = IsZeroWhereUnused(l, a, /*lower_only=*/true);
  const SparseBatch factors = a.With(l);
  for (int64_t item = 0; result && item < ElementCount(a.batch()); ++item) {
    const Rows lower = factors.RowsOf(item);
    const int64_t n = std::ssize(lower);
    const Rows conjugate = Transposed(Transposed(lower, n, Transpose::kTranspose), n, Transpose::kConjugateTranspose);
    result = AgreesOnPattern(l.dtype, item, lower, conjugate, TriangleOf(a.RowsOf(item), Triangle::kLower, false));
  }
  return result;
}

std::vector<double> TrueResiduals(const Tensor& x, const SparseBatch& a, const Tensor& b) {
  const SparseBatch all_a = a.WithBatch(x.batch());
  const Tensor all_b = b.WithBatch(x.batch());
  std::vector<double> residuals(x.items());
  for (int64_t item = 0; item < x.items(); ++item) {
    const Rows rows = all_a.RowsOf(item);
    for (int64_t j = 0; j < x.cols(); ++j) {
      long double squared_error = 0;
      long double squared_b = 0;
      for (int64_t i = 0; i < x.rows(); ++i) {
        Sum sum;
        sum.AddRow(1, rows[i], x, item, j);
        squared_error += std::norm(sum.value() - Wide(all_b.at(item, i, j)));
        squared_b += std::norm(Wide(all_b.at(item, i, j)));
      }
      const double ratio = squared_error == 0 ? 0 : static_cast<double>(std::sqrt(squared_error / squared_b));
      if (std::isnan(ratio) || ratio > residuals[item]) residuals[item] = ratio;
    }
  }
  return residuals;
}

}  // namespace linalg::conformance

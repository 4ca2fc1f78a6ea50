#include "tests/conformance/decompositions/bands.h"

#include <algorithm>
#include <array>

namespace linalg::conformance {

Bands Bands::Generate(DType dtype, const Dims& batch, int64_t n, Bandwidths widths, const Tensor::Formula& entry) {
  const auto stored = [&](int64_t t, int64_t d, int64_t j) {
    const int64_t i = j + d - widths.upper;
    return i < 0 || i >= n ? Scalar(kNan, kNan) : entry(t, i, j);
  };
  return {Tensor::Generate(dtype, Join(batch, {widths.lower + widths.upper + 1, n}), stored), widths};
}

Bands Bands::WellConditioned(Random& random, DType dtype, const Dims& batch, int64_t n, Bandwidths widths) {
  const int64_t diagonals = widths.lower + widths.upper + 1;
  const Tensor uniform = random.Uniform(dtype, Join(batch, {diagonals, n}));
  Bands bands = Generate(dtype, batch, n, widths, [&](int64_t t, int64_t i, int64_t j) {
    return uniform.at(t, widths.upper + i - j, j) / static_cast<double>(diagonals);
  });
  for (int64_t t = 0; t < uniform.items(); ++t) {
    // Each run of rows is rotated, and is short enough for that to stay in the band.
    for (int64_t first = 0; first < n;) {
      const int64_t down = std::min(random.Between(0, widths.lower), n - 1 - first);
      const int64_t up = std::min(random.Between(0, widths.upper), n - first - down);
      const int64_t length = down > 0 && up > 0 ? down + up : 1;
      for (int64_t j = 0; j < length; ++j) {
        Scalar& entry = bands.at(t, first + (j + down) % length, first + j);
        entry = Round(dtype, entry + random.Pick(std::array<Scalar, 2>{-3, IsComplex(dtype) ? Scalar(0, 3) : 3}));
      }
      first += length;
    }
  }
  return bands;
}

Bands Bands::Of(const Tensor& dense) {
  const int64_t n = dense.rows();
  Bandwidths widths{0, 0};
  for (int64_t position = 0; position < std::ssize(dense.values); ++position) {
    const int64_t below = position / n % n - position % n;
    if (dense.values[position] != 0.0) widths = {std::max(widths.lower, below), std::max(widths.upper, -below)};
  }
  return Generate(dense.dtype, dense.batch(), n, widths,
                  [&](int64_t t, int64_t i, int64_t j) { return dense.at(t, i, j); });
}

Bands Bands::Widened(Bandwidths wider) const {
  return Generate(ab.dtype, ab.batch(), order(), wider, [&](int64_t t, int64_t i, int64_t j) { return at(t, i, j); });
}

Tensor Bands::RowSums() const {
  return Tensor::Generate(ab.dtype, Join(ab.batch(), {order(), 1}), [&](int64_t t, int64_t i, int64_t) {
    Scalar sum = 0;
    for (int64_t j = i - widths.lower; j <= i + widths.upper; ++j) sum += at(t, i, j);
    return sum;
  });
}

}  // namespace linalg::conformance

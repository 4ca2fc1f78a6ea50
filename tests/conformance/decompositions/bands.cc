#include "tests/conformance/decompositions/bands.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <array>
#include <sstream>
#include <utility>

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

std::optional<Bands> Bands::Read(DType dtype, const std::string& path) {
  std::ifstream file(path);
  std::string header;
  if (!std::getline(file, header)) return std::nullopt;
  std::string line;
  while (std::getline(file, line) && line.starts_with('%')) {
  }
  const int64_t n = std::stoll(line);
  const bool is_general = header.find("general") != std::string::npos;
  const bool is_hermitian = header.find("hermitian") != std::string::npos;
  std::map<std::pair<int64_t, int64_t>, Scalar> entries;
  while (std::getline(file, line)) {
    int64_t i = 0;
    int64_t j = 0;
    double re = 0;
    double im = 0;
    std::istringstream(line) >> i >> j >> re >> im;
    if (!is_general) entries[{j - 1, i - 1}] = {re, is_hermitian ? -im : im};
    entries[{i - 1, j - 1}] = {re, im};
  }
  Bandwidths widths{0, 0};
  for (const auto& [place, value] : entries) {
    widths = {std::max(widths.lower, place.first - place.second), std::max(widths.upper, place.second - place.first)};
  }
  return Generate(dtype, {1}, n, widths, [&](int64_t, int64_t i, int64_t j) {
    const auto found = entries.find({i, j});
    return found == entries.end() ? 0 : found->second;
  });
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

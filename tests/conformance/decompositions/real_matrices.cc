#include "tests/conformance/decompositions/real_matrices.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

namespace linalg::conformance {
namespace {

namespace fs = std::filesystem;

bool Has(const std::string& header, const char* words) { return header.find(words) != std::string::npos; }

// In the coordinate format.
std::optional<Tensor> ReadMatrixMarket(std::istream& file, DType dtype, int64_t largest) {
  std::string header;
  std::getline(file, header);
  if (!Has(header, "coordinate")) return std::nullopt;
  for (std::string comment; file.peek() == '%';) std::getline(file, comment);
  int64_t m = 0, n = 0, entries = 0;
  file >> m >> n >> entries;
  if (std::max(m, n) > largest) return std::nullopt;
  Tensor a = Tensor::Full(dtype, {1, m, n}, 0);
  for (int64_t k = 0; k < entries; ++k) {
    int64_t i = 0, j = 0;
    double real = 1, imag = 0;
    file >> i >> j;
    if (!Has(header, "pattern")) file >> real;
    if (Has(header, "complex")) file >> imag;
    const Scalar value = Round(dtype, {real, imag});
    if (!Has(header, "general")) {
      a.values.at((j - 1) * n + i - 1) = Has(header, "hermitian") ? std::conj(value)
                                         : Has(header, "skew")    ? -value
                                                                  : value;
    }
    a.values.at((i - 1) * n + j - 1) = value;
  }
  return a;
}

// Of three axes, in row-major float64.
std::optional<Tensor> ReadNpy(std::istream& file, DType dtype, int64_t largest) {
  constexpr int kPreambleBytes = 10;
  std::string header;
  std::getline(file.ignore(kPreambleBytes), header);
  if (!Has(header, "'<f8', 'fortran_order': False")) return std::nullopt;
  Dims shape(3);
  std::istringstream sizes(header.substr(header.find('(') + 1));
  for (int64_t& size : shape) (sizes >> size).ignore();
  if (std::max(shape[1], shape[2]) > largest) return std::nullopt;
  std::vector<double> values(ElementCount(shape));
  file.read(reinterpret_cast<char*>(values.data()), std::ssize(values) * sizeof(double));
  return Tensor::Of(dtype, shape, {values.begin(), values.end()});
}

}  // namespace

std::vector<NamedMatrix> RealMatrices(DType dtype, int64_t largest) {
  const char* folder = std::getenv("LINALGD_TEST_DATA");
  if (folder == nullptr || *folder == '\0') return {};
  std::vector<NamedMatrix> matrices;
  const auto add = [&](const char* subfolder, std::string_view ending, auto read) {
    for (const fs::path& path : fs::directory_iterator(fs::path(folder) / subfolder)) {
      if (!path.string().ends_with(ending)) continue;
      std::ifstream file(path, std::ios::binary);
      file.exceptions(std::ios::failbit);
      if (std::optional<Tensor> a = read(file, dtype, largest)) matrices.push_back({path.filename(), *std::move(a)});
    }
  };
  add("matrices", ".mtx", ReadMatrixMarket);
  add("combustion", "_A.npy", ReadNpy);
  std::ranges::sort(matrices, {}, &NamedMatrix::name);
  return matrices;
}

}  // namespace linalg::conformance

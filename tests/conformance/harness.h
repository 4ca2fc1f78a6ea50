// The fixture of every conformance test: one back end and one dtype, reached through the engine.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <ostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/engine/program.h"
#include "core/ops/registry.h"
#include "tests/conformance/checks.h"
#include "tests/conformance/storage.h"
#include "tests/conformance/tensor.h"

namespace linalg::conformance {

// Either side of each size at which a back end changes its kernel, size class or blocking.
inline constexpr auto kSizes =
    std::to_array<int64_t>({0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  12,  13,  15,  16,  17,  20, 21,
                            24, 25, 31, 32, 33, 48, 49, 63, 64, 65, 127, 128, 129, 255, 256, 257});
// One size for each family of kernels, where a test has many other things to vary.
inline constexpr auto kFewSizes = std::to_array<int64_t>({1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 65, 130});
// Either side of the widths of SIMD vectors, warps and thread blocks.
inline constexpr auto kBatchCounts =
    std::to_array<int64_t>({0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257});
// More than a grid's second and third axes hold.
inline constexpr int64_t kPastGridLimit = 65537;

inline constexpr std::array kTransposes = {Transpose::kNone, Transpose::kTranspose, Transpose::kConjugateTranspose};
inline constexpr std::array kStorages = {Storage::kRowMajor, Storage::kColumnMajor, Storage::kScattered};

// Every storage for a small size. For a large one, a single storage that its two neighbours do not get.
std::span<const Storage> StoragesFor(int64_t size);

// Whether the environment variable is 1.
bool IsRequested(const char* variable);
inline constexpr const char* kHugeVariable = "LINALGD_TEST_HUGE";

struct Target {
  Device device;
  DType dtype;
  const Operation* operation = nullptr;  // Of a test that every operation gets.
};

// As "cuda_float32" or "cuda_float32_gemm", which ends the name of each test.
void PrintTo(const Target& target, std::ostream* out);
std::vector<Target> Targets(std::span<const DType> dtypes);

using Patterns = decltype(Step::patterns);

template <class T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  ADD_FAILURE() << result.status();  // Here, the failure still names the call.
  throw std::runtime_error("the test cannot go on without that result");
}

// Every failure names the latest call, with its shapes, strides and attributes.
class Conformance : public testing::TestWithParam<Target> {
 protected:
  // Skips if the back end cannot be loaded, unless it is the CPU's or LINALGD_REQUIRE_GPU is 1.
  void SetUp() override;

  static DType dtype() { return GetParam().dtype; }
  Random& random() { return random_; }
  Tensor Uniform(const Dims& shape) { return random_.Uniform(dtype(), shape); }
  static Tensor Full(const Dims& shape, Scalar value) { return Tensor::Full(dtype(), shape, value); }
  static Tensor Of(const Dims& shape, const std::vector<Scalar>& values) { return Tensor::Of(dtype(), shape, values); }

  // How later calls store their operands, and ask for their results: row-major, column-major, or either by chance.
  void Use(Storage storage) { storage_ = storage; }
  // Later calls keep their operands in the engine first, and afterwards check that not a byte of them has changed.
  void UseResidentOperands() { resident_ = true; }

  // The results in the signature's order. Run() ends the test on an error.
  std::vector<Tensor> Run(const Operation& operation, const Operands& operands, const Attributes& attributes = {});
  absl::StatusOr<std::vector<Tensor>> TryRun(const Operation& operation, const Operands& operands,
                                             const Attributes& attributes = {}, const Patterns& patterns = {});

  // For tests that lay out the bytes themselves.
  absl::StatusOr<std::vector<OutputTensor>> RunStep(Step step, Layout layout = Layout::kRowMajor);

 private:
  void TearDown() override { latest_call_.reset(); }

  Random random_;
  Storage storage_ = Storage::kRowMajor;
  bool resident_ = false;
  std::optional<testing::ScopedTrace> latest_call_;
};

}  // namespace linalg::conformance

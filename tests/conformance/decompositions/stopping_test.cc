// A caller can give up on a large decomposition.
#include "core/verify/inputs/operands.h"
#include "tests/conformance/backend_harness.h"

namespace linalg::conformance {
namespace {

class DecompositionStops : public BackendInterface {
 protected:
  // On uniform matrices of order n, or as many right-hand sides. The caller gives up once it has been asked so often.
  absl::Status RunUntil(int asks, DeviceStream& stream, std::string_view name, int64_t count, int64_t n) {
    const Operation& operation = OperationNamed(name);
    const verify::Check& check = *verify::FindCheck(name);
    const Attributes attributes = AttributesFor(check, dtype(), {.min_norm = true});
    const verify::Views views =
        verify::OperandViews(operation.signature, dtype(), count, {{'m', n}, {'n', n}, {'k', n}}, 0).value();
    std::vector<double> values(count * n * n);
    verify::FillOnHost({.data = values.data(), .numbers = std::ssize(values)});
    std::vector<Buffer> buffers = {Upload(stream, values)};
    std::vector<MatrixBatch> operands;
    for (const std::optional<View>& view : views)
      operands.push_back(view ? RowMajor(buffers[0], dtype(), n, n) : AbsentBatch());
    std::vector<MatrixBatch> results;
    const Binding binding = Bind(operation, views, attributes).value();
    for (const BoundResult& result : binding.results) {
      buffers.push_back(backend().Allocate(ElementCount(result.shape) * SizeOf(result.dtype)).value());
      results.push_back(
          verify::DenseItems(buffers.back().data(), result.dtype, {result.shape.begin() + 1, result.shape.end()}));
    }
    const auto check_stop = [&] { return --asks > 0 ? absl::OkStatus() : given_up_; };
    return Launch(stream, operation, operands, results, check_stop, {}, attributes, count);
  }

  absl::Status given_up_ = Error(Reason::kCancelled, "the caller gave up");
};

// A kernel that asked only as it began would not stop.
TEST_P(DecompositionStops, WithinOneLargeItem) {
  if (GetParam().device == Device::kGpu) GTEST_SKIP() << "nothing interrupts a call of cuSOLVER";
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  for (const std::string_view name : {"eig", "eigvals", "expm", "eigh", "eigvalsh", "svd", "svdvals", "qr", "qr_raw",
                                      "pinv", "matrix_rank", "cond", "matrix_power", "least_squares"}) {
    ASSERT_EQ(RunUntil(3, *stream, name, 1, 1200), given_up_) << name;
    EXPECT_TRUE(RunUntil(INT32_MAX, *stream, name, 1, 70).ok()) << name;
  }
}

TEST_P(DecompositionStops, WithinManyMediumItems) {
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  EXPECT_EQ(RunUntil(2, *stream, "eig", 16, 200), given_up_);
  for (const std::string_view name : {"eigh", "svd"})
    EXPECT_EQ(RunUntil(2, *stream, name, 256, 100), given_up_) << name;
}

TEST_P(DecompositionStops, BetweenLargeItems) {
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  for (const std::string_view name : {"svd", "svdvals", "pinv"}) {
    EXPECT_EQ(RunUntil(1, *stream, name, 2, 600), given_up_) << name;
    EXPECT_TRUE(RunUntil(INT32_MAX, *stream, name, 2, 70).ok()) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, DecompositionStops, testing::ValuesIn(Targets(std::array{DType::kFloat64})),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

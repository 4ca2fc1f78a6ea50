// What the back-end interface promises besides results: memory, independent streams, and kernels that can be stopped.
#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "core/sparse/analysis.h"
#include "core/tensor/error.h"
#include "tests/conformance/backend_harness.h"

namespace linalg::conformance {
namespace {

TEST_P(BackendInterface, MemoryIsAligned) {
  const uintptr_t alignment = GetParam().device == Device::kCpu ? 64 : 256;
  std::vector<Buffer> held;
  for (const int64_t bytes : {0, 1, 63, 257, 100001}) {
    const Buffer& buffer = held.emplace_back(backend().Allocate(bytes).value());
    EXPECT_EQ(buffer.size(), bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % alignment, 0);
  }
}

TEST_P(BackendInterface, StagingBuffersStayApartWithinAndPastTheCap) {
  std::vector<std::pair<Buffer, uint8_t>> held(16);
  for (int round = 0; round < 250; ++round) {
    auto& [buffer, mark] = held[random().Between(0, std::ssize(held) - 1)];
    const std::span<uint8_t> before = ElementsOf<uint8_t>(buffer);
    ASSERT_EQ(std::count(before.begin(), before.end(), mark), buffer.size()) << "in round " << round;

    const int64_t bytes = random().Between(0, 2 * kStagingBytes >> random().Between(0, 12));
    buffer = backend().AllocateStaging(bytes).value();
    ASSERT_EQ(buffer.size(), bytes);
    mark = round;
    std::fill_n(buffer.data(), bytes, std::byte{mark});
  }
}

TEST_P(BackendInterface, StreamsWorkSideBySide) {
  std::vector<std::jthread> threads;
  for (const double scale : {1, 2, 4, 8}) {
    threads.emplace_back([this, scale] {
      const std::unique_ptr<DeviceStream> stream =
          NewStream(scale == 1 ? StreamPriority::kUrgent : StreamPriority::kNormal);
      for (int round = 0; round < 3; ++round) {
        for (const int64_t n : {8, 40, 300}) ExpectSolves(*stream, n, scale);
      }
    });
  }
}

// On a GPU, the blocks of each wait for one another, and nearly fill the device.
TEST_P(BackendInterface, StreamsFactorTallMatricesSideBySide) {
  const int64_t rows = GetParam().device == Device::kGpu ? 60000 : 600;
  constexpr int64_t kCols = 32;
  std::vector<std::jthread> threads;
  for (const int64_t gap : {rows / 40, rows / 50, rows / 60, rows / 70}) {
    threads.emplace_back([this, rows, gap] {
      const std::unique_ptr<DeviceStream> stream =
          NewStream(gap == rows / 40 ? StreamPriority::kUrgent : StreamPriority::kNormal);
      std::vector<double> a(rows * kCols);
      std::vector<int32_t> pivots(kCols);
      for (int64_t j = 0; j < kCols; ++j) {
        pivots[j] = static_cast<int32_t>(rows - j * gap);
        a[(pivots[j] - 1) * kCols + j] = 1;
      }
      const std::array buffers = {Upload(*stream, a), Upload(*stream, a),
                                  backend().Allocate(kCols * sizeof(int32_t)).value(),
                                  backend().Allocate(sizeof(int32_t)).value()};
      const std::array operands = {RowMajor(buffers[0], dtype(), rows, kCols)};
      const std::array results = {RowMajor(buffers[1], dtype(), rows, kCols),
                                  RowMajor(buffers[2], DType::kInt32, kCols, 1),
                                  RowMajor(buffers[3], DType::kInt32, 1, 1)};
      for (int round = 0; round < 100; ++round) {
        ASSERT_TRUE(Launch(*stream, OperationNamed("lu_factor"), operands, results, absl::OkStatus).ok());
        ASSERT_EQ(Download<int32_t>(*stream, buffers[2], kCols), pivots);
      }
    });
  }
}

// The matrix is singular, which on a GPU leads to the slow and therefore interruptible kernel.
TEST_P(BackendInterface, ALongBandStopsWhenAsked) {
  constexpr int64_t kOrder = 300000;
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  absl::Status given_up = Error(Reason::kCancelled, "the caller gave up");
  for (const int64_t lower : {1, 5}) {
    const Buffer ones = Upload(*stream, std::vector<double>((lower + 1) * kOrder, 1));
    const std::array buffers = {backend().Allocate(kOrder * sizeof(double)).value(), backend().Allocate(4).value()};
    const std::array operands = {RowMajor(ones, dtype(), lower + 1, kOrder), RowMajor(ones, dtype(), kOrder, 1)};
    const std::array results = {RowMajor(buffers[0], dtype(), kOrder, 1), RowMajor(buffers[1], DType::kInt32, 1, 1)};
    const auto attributes = Attributes().Set("lower", lower).Set("upper", int64_t{0});
    const Operation& operation = OperationNamed("solve_banded");
    EXPECT_EQ(Launch(
                  *stream, operation, operands, results, [&] { return given_up; }, {}, attributes),
              given_up);
    EXPECT_TRUE(Launch(*stream, operation, operands, results, absl::OkStatus, {}, attributes).ok());
  }
}

TEST_P(BackendInterface, LongKernelStopsWhenAskedAndLeavesItsStreamUsable) {
  constexpr int64_t kOrder = 600;
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  const absl::Status given_up = Error(Reason::kCancelled, "the caller gave up");
  const auto check_stop = [&, caller = std::this_thread::get_id()]() -> const absl::Status& {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    return given_up;
  };
  EXPECT_EQ(Solve(*stream, std::vector<double>(kOrder * kOrder), std::vector<double>(kOrder), check_stop).status(),
            given_up);
  ExpectSolves(*stream, kOrder, 2);
}

INSTANTIATE_TEST_SUITE_P(, BackendInterface, testing::ValuesIn(Targets(std::array{DType::kFloat64})),
                         testing::PrintToStringParamName());

using CpuSolvers = BackendInterface;

TEST_P(CpuSolvers, StopWhenAsked) {
  constexpr int64_t kOrder = 600;
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  std::vector<double> identity(kOrder * kOrder);
  for (int64_t k = 0; k < kOrder; ++k) identity[k * kOrder + k] = 1;
  const Buffer a = Upload(*stream, identity);
  absl::Status given_up = Error(Reason::kCancelled, "the caller gave up");
  for (const std::string_view name :
       {"cholesky", "cholesky_solve", "positive_solve", "triangular_solve", "inverse", "det", "slogdet",
        "least_squares", "solve_with_report", "positive_solve_with_report"}) {
    const Operation& operation = *FindOperation(name);
    const std::vector operands(operation.signature.operands.size(), RowMajor(a, dtype(), kOrder, kOrder));
    std::vector<Buffer> buffers;
    std::vector<MatrixBatch> results;
    for (const Parameter& result : operation.signature.results) {
      const int64_t side = result.name == "x" || result.name == "c" ? kOrder : 1;
      buffers.push_back(backend().Allocate(side * side * sizeof(double)).value());
      results.push_back(RowMajor(buffers.back(), result.name == "info" ? DType::kInt32 : dtype(), side, side));
    }
    EXPECT_EQ(Launch(*stream, operation, operands, results, [&] { return given_up; }), given_up) << name;
    EXPECT_TRUE(Launch(*stream, operation, operands, results, absl::OkStatus).ok()) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, CpuSolvers, testing::Values(Target{Device::kCpu, DType::kFloat64}),
                         testing::PrintToStringParamName());

// On a GPU these are single launches, whose blocks wait for one another and watch for the caller's giving up.
class SparseLaunches : public BackendInterface {
 protected:
  // Second differences, with which b = (1, 0, 0, ...) takes `order` steps of a substitution or iterations of CG.
  struct Chain {
    int32_t order;
    PatternInfo info;
    Buffer values, tables, b;
  };

  struct Outcome {
    absl::Status status;
    std::vector<double> x;
    int32_t second_report;
  };

  Chain UploadChain(DeviceStream& stream, int32_t order) const {
    std::vector<int32_t> offsets = {0};
    std::vector<int32_t> indices;
    std::vector<double> values;
    for (int32_t i = 0; i < order; ++i) {
      for (int32_t j = std::max(i - 1, 0); j < std::min(i + 2, order); ++j) {
        indices.push_back(j);
        values.push_back(i == j ? 2 : -1);
      }
      offsets.push_back(static_cast<int32_t>(indices.size()));
    }
    const AnalyzedPattern analyzed =
        ValueOrThrow(Analyze({.rows = order,
                              .columns = order,
                              .offsets = IndexArray{DType::kInt32, std::ssize(offsets), offsets.data()},
                              .indices = IndexArray{DType::kInt32, std::ssize(indices), indices.data()}}));
    std::vector<double> b(order);
    b[0] = 1;
    return {order, analyzed.info, Upload(stream, values), Upload(stream, analyzed.tables), Upload(stream, b)};
  }

  Outcome SolveChain(DeviceStream& stream, const Chain& chain, const Operation& operation, const Attributes& attributes,
                     const std::function<absl::Status()>& check_stop) const {
    const bool iterates = &operation == &OperationNamed("iterative_solve");
    const std::array buffers = {Upload(stream, std::vector<double>(chain.order)), Upload(stream, std::vector{0}),
                                Upload(stream, std::vector{0}), Upload(stream, std::vector{0.0})};
    const std::array operands = {RowMajor(chain.values, dtype(), chain.info.stored, 1),
                                 RowMajor(chain.tables, DType::kInt32, Pattern::TableLength(chain.info), 1),
                                 RowMajor(chain.b, dtype(), chain.order, 1), MatrixBatch{.present = false}};
    const std::array results = {RowMajor(buffers[0], dtype(), chain.order, 1),
                                RowMajor(buffers[1], DType::kInt32, 1, 1), RowMajor(buffers[2], DType::kInt32, 1, 1),
                                RowMajor(buffers[3], iterates ? DType::kFloat64 : DType::kInt32, 1, 1)};
    return {Launch(stream, operation, operands, results, check_stop, {&chain.info, 1}, attributes),
            Download<double>(stream, buffers[0], chain.order), Download<int32_t>(stream, buffers[2], 1)[0]};
  }

  absl::Status given_up_ = Error(Reason::kCancelled, "the caller gave up");
  Attributes cg_ = Attributes().Set("method", IterativeMethod::kCg).Set("max_iterations", 1'000'000);
  Attributes unit_diagonal_ = Attributes().Set("unit_diagonal", true);
};

TEST_P(SparseLaunches, AnIterationStopsEarlyAndLeavesItsStreamUsable) {
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  for (const int32_t order : {4000, 100'000}) {
    const Outcome outcome = SolveChain(*stream, UploadChain(*stream, order), OperationNamed("iterative_solve"), cg_,
                                       [&] { return given_up_; });
    EXPECT_EQ(outcome.status, given_up_);
    EXPECT_LT(outcome.second_report, order / 2);
  }
  const Outcome outcome =
      SolveChain(*stream, UploadChain(*stream, 1000), OperationNamed("iterative_solve"), cg_, absl::OkStatus);
  EXPECT_TRUE(outcome.status.ok()) << outcome.status;
  EXPECT_NEAR(outcome.x[0], 1000.0 / 1001, 1e-6);
}

// CG finds one more unknown of this system with each iteration, and would have to start again if it lost its state.
TEST_P(SparseLaunches, ALongIterationOfManyBlocksGoesOnAfterItsPauses) {
  constexpr int32_t kOrder = 20'000;
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  const Outcome outcome =
      SolveChain(*stream, UploadChain(*stream, kOrder), OperationNamed("iterative_solve"), cg_, absl::OkStatus);
  EXPECT_TRUE(outcome.status.ok()) << outcome.status;
  EXPECT_NEAR(outcome.second_report, kOrder, 10);
  EXPECT_NEAR(outcome.x[0], kOrder / (kOrder + 1.0), 1e-9);
}

TEST_P(SparseLaunches, ASubstitutionStopsEarly) {
  const std::unique_ptr<DeviceStream> stream = NewStream(StreamPriority::kNormal);
  const Outcome outcome =
      SolveChain(*stream, UploadChain(*stream, 1'000'000), OperationNamed("sparse_triangular_solve"), unit_diagonal_,
                 [&] { return given_up_; });
  EXPECT_EQ(outcome.status, given_up_);
  EXPECT_NE(outcome.x.back(), 1);
}

TEST_P(SparseLaunches, ACallThatWaitsForAnothersLongSolveCanGiveUp) {
  constexpr int32_t kOrder = 400'000;
  const std::unique_ptr<DeviceStream> first = NewStream(StreamPriority::kNormal);
  const std::unique_ptr<DeviceStream> second = NewStream(StreamPriority::kNormal);
  const Chain chain = UploadChain(*first, kOrder);
  const auto solve = [&](DeviceStream& stream, const std::function<absl::Status()>& check_stop) {
    return SolveChain(stream, chain, OperationNamed("iterative_solve"), cg_, check_stop).status;
  };
  // The first solve is under way whenever it asks, and would take seconds.
  const auto try_another = [&] {
    EXPECT_EQ(solve(*second, [&] { return given_up_; }), given_up_);
    return given_up_;
  };
  EXPECT_EQ(solve(*first, try_another), given_up_);
}

TEST_P(SparseLaunches, StreamsThatEachWantTheWholeDeviceWorkSideBySide) {
  std::vector<std::jthread> threads;
  for (const int32_t order : {100'000, 100'001, 100'002, 100'003}) {
    threads.emplace_back([this, order] {
      const std::unique_ptr<DeviceStream> stream =
          NewStream(order % 4 == 0 ? StreamPriority::kUrgent : StreamPriority::kNormal);
      const Chain chain = UploadChain(*stream, order);
      for (int round = 0; round < 3; ++round) {
        const Attributes few = Attributes(cg_).Set("max_iterations", 9);
        EXPECT_NEAR(SolveChain(*stream, chain, OperationNamed("iterative_solve"), few, absl::OkStatus).x[0], 0.9,
                    1e-12);
        EXPECT_EQ(
            SolveChain(*stream, chain, OperationNamed("sparse_triangular_solve"), unit_diagonal_, absl::OkStatus).x,
            std::vector<double>(order, 1));
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, SparseLaunches, testing::Values(Target{Device::kGpu, DType::kFloat64}),
                         testing::PrintToStringParamName());

using DeviceMemory = BackendInterface;

TEST_P(DeviceMemory, RefusesFarMoreThanItsCapAndThenGivesAllOfIt) {
  ASSERT_EQ(backend().info().device_memory_bytes, kDeviceBytes);
  const absl::Status status = backend().Allocate(16 * kDeviceBytes).status();
  EXPECT_TRUE(HasReason(status, Reason::kOutOfMemory)) << status;
  for (int round = 0; round < 16; ++round) EXPECT_TRUE(backend().Allocate(kDeviceBytes).ok());
  ExpectSolves(*NewStream(StreamPriority::kNormal), 8, 2);
}

INSTANTIATE_TEST_SUITE_P(, DeviceMemory, testing::Values(Target{Device::kGpu, DType::kFloat64}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

// The fixture of tests that reach a back end of their own, without the engine.
#pragma once

#include <memory>

#include "core/backend/backend_loader.h"
#include "core/tensor/error.h"
#include "tests/conformance/harness.h"

namespace linalg::conformance {

inline constexpr int64_t kDeviceBytes = 256 << 20;
inline constexpr int64_t kStagingBytes = 1 << 20;

template <class T>
std::span<T> ElementsOf(const Buffer& buffer) {
  return {reinterpret_cast<T*>(buffer.data()), buffer.size() / sizeof(T)};
}

inline MatrixBatch RowMajor(const Buffer& buffer, DType dtype, int64_t rows, int64_t cols) {
  return {buffer.data(), dtype, rows, cols, rows * cols, cols, 1};
}

template <class T>
std::vector<T> Download(DeviceStream& stream, const Buffer& buffer, int64_t count) {
  std::vector<T> values(count);
  EXPECT_TRUE(stream.Copy(reinterpret_cast<std::byte*>(values.data()), buffer.data(), count * sizeof(T)).ok());
  EXPECT_TRUE(stream.Wait().ok());
  return values;
}

class BackendInterface : public Conformance {
 protected:
  void SetUp() override {
    Conformance::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    const BackendConfig config{.threads = 4, .device_memory_bytes = kDeviceBytes, .staging_bytes = kStagingBytes};
    backend_ = LoadBackend(GetParam().device == Device::kCpu ? "cpu" : "cuda", config).value();
  }

  Backend& backend() const { return *backend_; }
  std::unique_ptr<DeviceStream> NewStream(StreamPriority priority) const {
    return backend_->CreateStream(priority).value();
  }

  template <class T>
  Buffer Upload(DeviceStream& stream, const std::vector<T>& values) const {
    Buffer buffer = backend_->Allocate(std::ssize(values) * sizeof(T)).value();
    EXPECT_TRUE(stream.Copy(buffer.data(), reinterpret_cast<const std::byte*>(values.data()), buffer.size()).ok());
    EXPECT_TRUE(stream.Wait().ok());
    return buffer;
  }

  // Straight through the kernel table.
  absl::Status Launch(DeviceStream& stream, const Operation& operation, std::span<const MatrixBatch> operands,
                      std::span<const MatrixBatch> results, const std::function<absl::Status()>& check_stop,
                      std::span<const PatternInfo> patterns = {}, const Attributes& attributes = {},
                      int64_t count = 1) const {
    const Attributes bound = attributes.Bound(operation.attributes).value();
    KernelCall call{count, operands, results, &bound, patterns, nullptr, &check_stop};
    const Kernel& kernel = backend_->kernels().at({operation.name, dtype()});
    const Buffer scratch = backend_->Allocate(kernel.scratch_bytes(call)).value();
    call.scratch = scratch.data();
    absl::Status status = kernel.run(stream, call);
    status.Update(stream.Wait());
    return status;
  }

  absl::StatusOr<std::vector<double>> Solve(DeviceStream& stream, const std::vector<double>& a,
                                            const std::vector<double>& b,
                                            const std::function<absl::Status()>& check_stop) const {
    const int64_t n = std::ssize(b);
    const std::array buffers = {Upload(stream, a), Upload(stream, b), backend_->Allocate(n * sizeof(double)).value(),
                                backend_->Allocate(sizeof(int32_t)).value()};
    const std::array operands = {RowMajor(buffers[0], dtype(), n, n), RowMajor(buffers[1], dtype(), n, 1)};
    const std::array results = {RowMajor(buffers[2], dtype(), n, 1), RowMajor(buffers[3], DType::kInt32, 1, 1)};
    LINALG_RETURN_IF_ERROR(Launch(stream, OperationNamed("solve"), operands, results, check_stop));
    return Download<double>(stream, buffers[2], n);
  }

  // The matrix is `scale` times the reversal, so every row is swapped and the answer is exact.
  void ExpectSolves(DeviceStream& stream, int64_t n, double scale) const {
    std::vector<double> a(n * n);
    std::vector<double> b(n);
    std::vector<double> expected(n);
    for (int64_t i = 0; i < n; ++i) {
      a[i * n + n - 1 - i] = scale;
      b[i] = i;
      expected[n - 1 - i] = i / scale;
    }
    const absl::StatusOr<std::vector<double>> x = Solve(stream, a, b, absl::OkStatus);
    ASSERT_TRUE(x.ok()) << x.status();
    EXPECT_EQ(*x, expected);
  }

 private:
  std::unique_ptr<Backend> backend_;
};

}  // namespace linalg::conformance

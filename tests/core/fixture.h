// An engine on the real CPU back end, with or without a fake GPU, and short ways to call it.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "core/engine/engine.h"
#include "tests/core/array.h"
#include "tests/core/fake_gpu.h"

namespace linalg {

void PrintTo(Device device, std::ostream* out);

}  // namespace linalg

namespace linalg::test {

using Operands = std::vector<std::optional<TensorSpec>>;

TensorSpec Ref(const std::string& ref);
TensorSpec Handle(const std::string& handle);
TensorSpec Viewed(TensorSpec spec, const Dims& shape, const Dims& strides, std::optional<int64_t> offset = {});
// Float64 ones of any shape, from one stored element.
TensorSpec Ones(const Dims& shape);

Step MakeStep(const std::string& name, std::string_view operation, const Operands& operands,
              const Attributes& attributes = {});
// One step called "s", all of whose results but `info` are returned.
Program Call(std::string_view operation, const Operands& operands, const Attributes& attributes = {});
// Returns `tensor` without computing anything.
Program Echo(const TensorSpec& tensor);
Program On(Device device, Program program);
// With every output kept.
Program Keeping(Program program);

Array Returned(const OutputTensor& output);

// The value, or an exception that ends the test with the error.
void Must(const absl::Status& status);
template <class T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Whether `status` has that reason, and `text` in its message.
testing::AssertionResult Fails(const absl::Status& status, Reason reason, std::string_view text = "");
template <class T>
testing::AssertionResult Fails(const absl::StatusOr<T>& result, Reason reason, std::string_view text = "") {
  return Fails(result.status(), reason, text);
}

// Every test ends by checking that the engine still works, and holds nothing once the caller's tensors are released.
class EngineTest : public testing::Test {
 protected:
  static constexpr int64_t kMemoryBytes = 10'000'000;

  void TearDown() override;

  // With `options`, and a fake GPU if `gpu_bytes` is not 0.
  void Start(int64_t gpu_bytes = 0);

  absl::StatusOr<Outcome> Try(const Program& program) { return engine->Run(caller, program); }
  // The first output.
  Array Compute(const Program& program);

  std::string Allocate(const AllocateSpec& spec);
  absl::Status Upload(const std::string& handle, int64_t byte_offset, const Array& array);
  std::string Put(const Array& array, std::optional<Device> device = {});
  Array Get(const std::string& handle);
  std::shared_ptr<ResidentTensor> Find(const std::string& handle);
  std::vector<ResidentSummary> Residents();
  void ReleaseAll();

  DeviceResources& on(Device device) { return engine->resources().on(device); }
  // Over both devices.
  int64_t WorkingBytes();
  int64_t ResidentBytes();

  EngineOptions options{.host_memory_bytes = kMemoryBytes};
  Caller caller{.name = "ada"};
  std::unique_ptr<Engine> engine;
  FakeGpu* gpu = nullptr;

 private:
  std::vector<Device> Devices() const;
};

// Runs each test with its programs and tensors on the CPU, and on the GPU.
class DeviceTest : public EngineTest, public testing::WithParamInterface<Device> {
 protected:
  void SetUp() override { Start(device() == Device::kGpu ? kMemoryBytes : 0); }

  static Device device() { return GetParam(); }
  absl::StatusOr<Outcome> Try(const Program& program) { return EngineTest::Try(On(device(), program)); }
  Array Compute(const Program& program) { return EngineTest::Compute(On(device(), program)); }
};

inline auto BothDevices() { return testing::Values(Device::kCpu, Device::kGpu); }

}  // namespace linalg::test

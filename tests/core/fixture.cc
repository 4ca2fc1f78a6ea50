#include "tests/core/fixture.h"

#include <limits>
#include <stdexcept>

#include "core/backend/backend_loader.h"
#include "core/engine/store/transfer.h"
#include "core/ops/registry.h"

namespace linalg {

void PrintTo(Device device, std::ostream* out) { *out << (device == Device::kCpu ? "cpu" : "gpu"); }

}  // namespace linalg

namespace linalg::test {

TensorSpec Ref(const std::string& ref) { return {.source = RefSource{ref}}; }

TensorSpec Handle(const std::string& handle) { return {.source = HandleSource{handle}}; }

TensorSpec Viewed(TensorSpec spec, const Dims& shape, const Dims& strides, std::optional<int64_t> offset) {
  spec.shape = shape;
  spec.strides = strides;
  spec.offset = offset;
  return spec;
}

TensorSpec Ones(const Dims& shape) { return Viewed(Inline(Full({1}, 1)), shape, Dims(shape.size(), 0)); }

Step MakeStep(const std::string& name, std::string_view operation, const Operands& operands,
              const Attributes& attributes) {
  Step step{name, FindOperation(operation), operands, attributes};
  step.operands.resize(step.operation->signature.operands.size());
  return step;
}

Program Call(std::string_view operation, const Operands& operands, const Attributes& attributes) {
  Program program{.steps = {MakeStep("s", operation, operands, attributes)}};
  for (const Parameter& result : program.steps[0].operation->signature.results) {
    if (result.name != "info") program.outputs.push_back({.ref = "s." + std::string(result.name)});
  }
  return program;
}

Program Echo(const TensorSpec& tensor) { return {.inputs = {{"in", tensor}}, .outputs = {{.ref = "in"}}}; }

Program On(Device device, Program program) {
  program.device = device;
  return program;
}

Program Keeping(Program program) {
  for (Output& output : program.outputs) output.destination = KeepOutput{};
  return program;
}

Array Returned(const OutputTensor& output) {
  EXPECT_EQ(output.data.size(), output.view.bytes());
  return Decode(output.view, std::span(output.data.data(), output.data.size()));
}

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

testing::AssertionResult Fails(const absl::Status& status, Reason reason, std::string_view text) {
  if (HasReason(status, reason) && std::string(status.message()).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected " << NameOf(reason) << " with \"" << text << "\", but got " << status;
}

void EngineTest::Start(int64_t gpu_bytes) {
  std::unique_ptr<FakeGpu> fake;
  if (gpu_bytes > 0) fake = std::make_unique<FakeGpu>(Must(LoadBackend("cpu", {})), gpu_bytes);
  gpu = fake.get();
  engine = Must(Engine::Create(Must(LoadBackend("cpu", {})), std::move(fake), options));
}

void EngineTest::TearDown() {
  if (!engine) return;
  caller = {.name = caller.name};
  if (gpu != nullptr) gpu->on_launch = gpu->on_allocate = nullptr;
  for (const Device device : Devices()) {
    const Program next = Call("solve", {Inline({{2, 2}, {0, 2, 4, 0}}), Inline({{2}, {2, 8}})});
    EXPECT_EQ(Compute(On(device, next)), (Array{{2}, {2, 1}}));
  }
  ReleaseAll();
  EXPECT_EQ(WorkingBytes(), 0);
  EXPECT_EQ(ResidentBytes(), 0);
  EXPECT_EQ(gpu == nullptr ? 0 : gpu->live_bytes.load(), 0);
}

Array EngineTest::Compute(const Program& program) { return Returned(Must(Try(program)).outputs.at(0)); }

std::string EngineTest::Allocate(const AllocateSpec& spec) {
  return Must(engine->Allocate(caller, spec)).outputs.at(0).handle;
}

absl::Status EngineTest::Upload(const std::string& handle, int64_t byte_offset, const Array& array) {
  return UploadChunk(*Find(handle), byte_offset, Bytes(Encode(array)), engine->resources(), caller);
}

std::string EngineTest::Put(const Array& array, std::optional<Device> device) {
  std::string handle = Allocate({.dtype = array.dtype, .shape = array.shape, .device = device});
  Must(Upload(handle, 0, array));
  return handle;
}

Array EngineTest::Get(const std::string& handle) {
  const std::shared_ptr<ResidentTensor> tensor = Find(handle);
  const Buffer bytes = Must(DownloadChunk(*tensor, {0, tensor->view.bytes()}, engine->resources(), caller));
  return Decode(tensor->view, std::span(bytes.data(), bytes.size()));
}

std::shared_ptr<ResidentTensor> EngineTest::Find(const std::string& handle) {
  return Must(engine->store().Find(caller.name, handle));
}

std::vector<ResidentSummary> EngineTest::Residents() {
  return engine->store().List(caller.name, "", std::numeric_limits<size_t>::max());
}

void EngineTest::ReleaseAll() {
  for (const ResidentSummary& summary : Residents()) Must(engine->store().Release(caller.name, summary.handle));
}

int64_t EngineTest::WorkingBytes() {
  int64_t bytes = 0;
  for (const Device device : Devices()) {
    for (const CallSize size : {CallSize::kSmall, CallSize::kLarge})
      bytes += on(device).working(size).usage().used_bytes;
  }
  return bytes;
}

int64_t EngineTest::ResidentBytes() {
  int64_t bytes = 0;
  for (const Device device : Devices()) bytes += on(device).resident().usage().used_bytes;
  return bytes;
}

std::vector<Device> EngineTest::Devices() const {
  return gpu == nullptr ? std::vector{Device::kCpu} : std::vector{Device::kCpu, Device::kGpu};
}

}  // namespace linalg::test

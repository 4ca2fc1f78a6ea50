#include "tests/conformance/harness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "core/backend/backend_loader.h"
#include "core/engine/engine.h"

namespace linalg::conformance {
namespace {

struct Service {
  std::unique_ptr<Engine> engine;
  absl::Status gpu_status;
};

Service StartService() {
  const BackendConfig config{.threads = 4, .staging_bytes = int64_t{256} << 20};
  absl::StatusOr<std::unique_ptr<Backend>> gpu = LoadBackend("cuda", config);
  Service service{.gpu_status = gpu.status()};
  EngineOptions options;
  if (IsRequested(kHugeVariable)) options.host_memory_bytes = options.max_reply_bytes = int64_t{32} << 30;
  service.engine = ValueOrThrow(
      Engine::Create(ValueOrThrow(LoadBackend("cpu", config)), gpu.ok() ? *std::move(gpu) : nullptr, options));
  return service;
}

// Started by the first test that needs it, and stopped before static objects, CUDA's among them, are destroyed.
class SharedService : public testing::Environment {
 public:
  const Service& Get() {
    if (!service_) service_ = StartService();
    return *service_;
  }

  void TearDown() override { service_.reset(); }

 private:
  std::optional<Service> service_;
};

auto* const kService = static_cast<SharedService*>(testing::AddGlobalTestEnvironment(new SharedService));

absl::StatusOr<std::vector<OutputTensor>> RunOn(Device device, Program program) {
  program.device = device;
  program.omit_info = true;  // Tests ask for it as an output.
  LINALG_ASSIGN_OR_RETURN(Outcome outcome, kService->Get().engine->Run(Caller{}, program));
  if (!program.steps.empty()) {
    EXPECT_EQ(outcome.device, device);
  }
  return std::move(outcome.outputs);
}

// Returns the handle.
std::string Keep(Device device, const Stored& stored) {
  Program program{.inputs = {{"memory", stored.MemorySpec()}},
                  .outputs = {{.ref = "memory", .destination = KeepOutput{}}}};
  return ValueOrThrow(RunOn(device, std::move(program))).at(0).handle;
}

void ExpectUnchangedAndRelease(Device device, const std::string& handle, const Stored& stored) {
  Program program{
      .inputs = {{"memory", {.source = HandleSource{handle}}}}, .outputs = {{.ref = "memory"}}, .release = {handle}};
  const Buffer now = ValueOrThrow(RunOn(device, std::move(program))).at(0).data;
  EXPECT_TRUE(std::equal(stored.bytes.begin(), stored.bytes.end(), now.data(), now.data() + now.size()))
      << "the operand of shape " << FormatDims(stored.view.shape) << " has changed";
}

std::string Describe(const Step& step, Layout layout) {
  std::string text(step.operation->name);
  for (size_t i = 0; i < step.operands.size(); ++i) {
    if (const std::optional<TensorSpec>& operand = step.operands[i]) {
      text += fmt::format(" {}={} strides {} offset {};", step.operation->signature.operands[i].name,
                          FormatDims(operand->shape), FormatDims(operand->strides), operand->offset.value_or(0));
    }
  }
  for (const auto& [operand, pattern] : step.patterns) {
    const SparseLayout& stored = pattern.layout;
    text += fmt::format(" {} x {} {} from {} with blocks of {} x {};", pattern.rows, pattern.columns,
                        NameOf(stored.format), stored.index_base, stored.block_rows, stored.block_columns);
  }
  for (const Attributes::Entry& entry : step.attributes.entries()) {
    text += fmt::format(" {}={};", entry.first, FormatValue(entry.second));
  }
  return text + (layout == Layout::kRowMajor ? " row-major results" : " column-major results");
}

}  // namespace

std::span<const Storage> StoragesFor(int64_t size) {
  return size <= 65 ? std::span<const Storage>(kStorages) : std::span(kStorages).subspan(size % kStorages.size(), 1);
}

bool IsRequested(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

void PrintTo(const Target& target, std::ostream* out) {
  *out << (target.device == Device::kCpu ? "cpu_" : "cuda_") << NameOf(target.dtype);
  if (target.operation != nullptr) *out << '_' << target.operation->name;
}

std::vector<Target> Targets(std::span<const DType> dtypes) {
  std::vector<Target> targets;
  for (const Device device : {Device::kCpu, Device::kGpu}) {
    for (const DType dtype : dtypes) targets.push_back({device, dtype});
  }
  return targets;
}

void Conformance::SetUp() {
  const absl::Status& gpu_status = kService->Get().gpu_status;
  if (GetParam().device == Device::kCpu || gpu_status.ok()) return;
  ASSERT_FALSE(IsRequested("LINALGD_REQUIRE_GPU")) << gpu_status.message();
  GTEST_SKIP() << gpu_status.message();
}

std::vector<Tensor> Conformance::Run(const Operation& operation, const Operands& operands,
                                     const Attributes& attributes) {
  return ValueOrThrow(TryRun(operation, operands, attributes));
}

absl::StatusOr<std::vector<Tensor>> Conformance::TryRun(const Operation& operation, const Operands& operands,
                                                        const Attributes& attributes, const Patterns& patterns) {
  Step step{.operation = &operation, .attributes = attributes, .patterns = patterns};
  step.operands.resize(operation.signature.operands.size());
  std::vector<Stored> stored(operands.size());
  std::vector<std::string> handles(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]) continue;
    stored[i] = Stored::As(*operands[i], storage_, random_);
    step.operands[i] = stored[i].Spec();
    if (!resident_) continue;
    handles[i] = Keep(GetParam().device, stored[i]);
    step.operands[i]->source = HandleSource{handles[i]};
  }

  const bool column_major = storage_ == Storage::kScattered ? random_.OneIn(2) : storage_ == Storage::kColumnMajor;
  const Layout layout = column_major ? Layout::kColumnMajor : Layout::kRowMajor;
  const absl::StatusOr<std::vector<OutputTensor>> outputs = RunStep(std::move(step), layout);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!handles[i].empty()) ExpectUnchangedAndRelease(GetParam().device, handles[i], stored[i]);
  }
  if (!outputs.ok()) return outputs.status();

  std::vector<Tensor> results;
  for (const OutputTensor& output : *outputs) {
    EXPECT_TRUE(output.view.IsDense(layout)) << output.ref << " has the strides " << FormatDims(output.view.strides);
    results.push_back(Load(output.data.data(), output.view));
  }
  return results;
}

absl::StatusOr<std::vector<OutputTensor>> Conformance::RunStep(Step step, Layout layout) {
  latest_call_.emplace(__FILE__, __LINE__, Describe(step, layout));
  step.name = "step";
  Program program;
  for (const Parameter& result : step.operation->signature.results) {
    program.outputs.push_back({.ref = fmt::format("step.{}", result.name), .layout = layout});
  }
  program.steps.push_back(std::move(step));
  return RunOn(GetParam().device, std::move(program));
}

}  // namespace linalg::conformance

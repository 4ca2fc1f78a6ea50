#pragma once

#include <memory>

#include "core/engine/admission/resources.h"
#include "core/engine/call_specs.h"
#include "core/engine/pattern_analyzer.h"
#include "core/engine/plan/cost_model.h"
#include "core/engine/program_limits.h"
#include "core/engine/store/replay_log.h"
#include "core/engine/store/resident_store.h"
#include "core/graph/lru_cache.h"

namespace linalg {

class Planner;
struct PlanCaches;

// By the caller and the bytes that they were read from.
using PackedStepsCache = LruCache<std::shared_ptr<const PackedSteps>>;

struct EngineOptions {
  int64_t host_memory_bytes = int64_t{4} << 30;
  int64_t max_reply_bytes = int64_t{1} << 30;   // Of the tensors that one program returns.
  double max_flops = 1e15;                      // Of one program.
  int64_t max_queued = 256;                     // Calls waiting for one share of memory.
  std::optional<int64_t> resident_quota_bytes;  // As for Quotas.
  ProgramLimits limits;
  ResidentStore::Options store;
};

// Runs programs and holds resident tensors. Thread-safe: each call runs on its caller's thread. It outlives every
// buffer that it returns.
class Engine {
 public:
  // `gpu` may be null.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(std::unique_ptr<Backend> cpu, std::unique_ptr<Backend> gpu,
                                                        const EngineOptions& options);
  Engine(std::unique_ptr<Backend> cpu, std::unique_ptr<Backend> gpu, const EngineOptions& options);
  ~Engine();

  // Checks, places, admits and runs. A program that fails keeps, writes and releases nothing.
  absl::StatusOr<Outcome> Run(const Caller& caller, const Program& program);

  // The outcome has one output: the new tensor, unwritten.
  absl::StatusOr<Outcome> Allocate(const Caller& caller, const AllocateSpec& spec);

  // The outcome has `pattern`, and one output: the analysis.
  absl::StatusOr<Outcome> AnalyzePattern(const Caller& caller, const AnalyzeSpec& spec);

  // The outcome has the source's `pattern`. Its outputs are the new pattern's arrays, by their names, and any values.
  absl::StatusOr<Outcome> ConvertSparse(const Caller& caller, const ConvertSpec& spec);

  const EngineOptions& options() const { return options_; }
  const Resources& resources() const { return resources_; }
  ResidentStore& store() { return store_; }
  PackedStepsCache& packed_steps() { return packed_steps_; }

 private:
  PatternAnalyzer AnalyzerFor(const Caller& caller) { return {caller, resources_, options_.limits, store_}; }
  absl::StatusOr<std::shared_ptr<ResidentTensor>> AnalysisOf(const Caller& caller, const PatternSource& source);
  absl::StatusOr<Outcome> RunAfresh(const Caller& caller, const Program& program,
                                    const std::shared_ptr<const void>& record);
  absl::StatusOr<Outcome> RunPlanned(const Caller& caller, const Program& program, const Planner& planner,
                                     const std::shared_ptr<const void>& record);

  const EngineOptions options_;
  const Resources resources_;
  CostModel costs_;
  PackedStepsCache packed_steps_{32 << 20};
  std::unique_ptr<PlanCaches> plan_caches_;
  ReplayLog replays_;
  ResidentStore store_;
};

}  // namespace linalg

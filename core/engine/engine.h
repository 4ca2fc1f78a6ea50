#pragma once
#include <memory>

#include "core/engine/caller.h"
#include "core/engine/program.h"
#include "core/ops/backend.h"
namespace linalg {
struct EngineOptions {
  int64_t host_memory_bytes = int64_t{4} << 30;
  int64_t max_reply_bytes = int64_t{1} << 30;
};
class Engine {
 public:
  // `gpu` may be null.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(std::unique_ptr<Backend> cpu, std::unique_ptr<Backend> gpu,
                                                        const EngineOptions& options);
  absl::StatusOr<Outcome> Run(const Caller& caller, const Program& program);
};
}  // namespace linalg

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/engine/plan/plan.h"
#include "core/engine/program_limits.h"

namespace linalg {

using AnalyzeFunction = std::function<absl::StatusOr<std::shared_ptr<ResidentTensor>>(const PatternSpec&)>;

// The first pass: resolves names, checks each step against its operation, and gives each result a buffer. `analyze` is
// called for each pattern that the program describes in full.
absl::StatusOr<Plan> BindProgram(const Program& program, const ProgramLimits& limits, const std::string& owner,
                                 ResidentStore& store, const AnalyzeFunction& analyze);

}  // namespace linalg

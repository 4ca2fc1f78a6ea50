#pragma once

#include "core/engine/engine.h"
#include "proto/wire/codec.h"

namespace linalg {

// Of Program.packed_steps. The same caller's same bytes give the same object, for as long as the engine remembers it.
absl::StatusOr<std::shared_ptr<const PackedSteps>> ReadPackedSteps(const wire::Payload& bytes,
                                                                   const std::string& caller, Engine& engine);

}  // namespace linalg

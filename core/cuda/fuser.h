#pragma once

#include <memory>

#include "core/backend/fusion.h"
#include "core/cuda/device.h"
#include "core/cuda/jit/compiler.h"

namespace linalg::cuda {

// The one that lies beside this module.
absl::StatusOr<jit::Compiler> OpenCompiler(const Device& device);

// Runs each group as one generated kernel. The device outlives it.
std::unique_ptr<Fuser> MakeFuser(const Device& device, jit::Compiler compiler, const BackendConfig& config);

}  // namespace linalg::cuda

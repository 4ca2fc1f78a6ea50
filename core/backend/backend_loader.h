#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "core/backend/backend.h"

namespace linalg {

// ../lib/linalgd, from the folder of the running program.
std::filesystem::path DefaultModuleFolder();

// Loads the module "cpu" or "cuda" and creates its back end. Of modules built for several x86-64 levels, it takes the
// best that the processor can run. The error says what is missing: the module, a library that it needs, the
// processor's instructions, the driver or the device. Modules are never unloaded.
absl::StatusOr<std::unique_ptr<Backend>> LoadBackend(std::string_view name, const BackendConfig& config,
                                                     const std::filesystem::path& folder = DefaultModuleFolder());

}  // namespace linalg

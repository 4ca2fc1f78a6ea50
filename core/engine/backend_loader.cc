#include "core/engine/backend_loader.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "core/ops/module.h"

namespace linalg {

std::filesystem::path DefaultModuleFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib" / "linalgd";
}

absl::StatusOr<std::unique_ptr<Backend>> LoadBackend(std::string_view name, const BackendConfig& config,
                                                     const std::filesystem::path& folder) {
  const std::string path = folder / fmt::format("{}.so", name);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    return absl::NotFoundError(fmt::format("this build has no {} back end ({} does not exist)", name, path));
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* factory = module == nullptr ? nullptr : dlsym(module, "linalgd_create_backend");
  if (factory == nullptr) {
    return absl::FailedPreconditionError(fmt::format("the {} back end could not be loaded: {}", name, dlerror()));
  }
  std::array<char, 1024> error{};
  std::unique_ptr<Backend> backend(
      reinterpret_cast<decltype(&linalgd_create_backend)>(factory)(BuildId(), &config, error.data(), error.size()));
  if (!backend) {
    return absl::FailedPreconditionError(fmt::format("the {} back end could not start: {}", name, error.data()));
  }
  return backend;
}

}  // namespace linalg

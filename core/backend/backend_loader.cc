#include "core/backend/backend_loader.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <string>

#include "core/backend/module.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

// The highest x86-64 level that this processor and its operating system support, if that is 3 or more; otherwise 0.
int ProcessorLevel() {
#if defined(__x86_64__) && defined(__clang__) && __clang_major__ < 19
  // These do not know the levels by name.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("fma")) return 0;
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? 4 : 3;
#elif defined(__x86_64__)
  if (__builtin_cpu_supports("x86-64-v4")) return 4;
  return __builtin_cpu_supports("x86-64-v3") ? 3 : 0;
#else
  return 0;
#endif
}

// <name>.so, or else the best <name>-x86-64-v<level>.so that can run here. The choice comes before dlopen, since a
// module's initializers may already use its instructions.
absl::StatusOr<std::string> FindModule(std::string_view name, const std::filesystem::path& folder) {
  std::error_code ignored;
  std::string plain = folder / fmt::format("{}.so", name);
  if (std::filesystem::exists(plain, ignored)) return plain;
  int needed = 0;
  for (const int level : {4, 3}) {
    std::string path = folder / fmt::format("{}-x86-64-v{}.so", name, level);
    if (!std::filesystem::exists(path, ignored)) continue;
    if (level <= ProcessorLevel()) return path;
    needed = level;
  }
  if (needed == 0) {
    return absl::NotFoundError(fmt::format("this build has no {} back end ({} does not exist)", name, plain));
  }
  return absl::FailedPreconditionError(
      fmt::format("this build needs an x86-64-v{} processor ({}), and this one is older, or a virtual machine hides "
                  "those instructions; a build from source runs on the processor that made it",
                  needed, needed == 3 ? "AVX2 and FMA" : "AVX-512"));
}

}  // namespace

std::filesystem::path DefaultModuleFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib" / "linalgd";
}

absl::StatusOr<std::unique_ptr<Backend>> LoadBackend(std::string_view name, const BackendConfig& config,
                                                     const std::filesystem::path& folder) {
  LINALG_ASSIGN_OR_RETURN(const std::string path, FindModule(name, folder));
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

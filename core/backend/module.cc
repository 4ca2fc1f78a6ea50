#include "core/backend/module.h"

#include <cstdio>
#include <cstring>
#include <exception>
#include <string>

namespace linalg {

const char* BuildId() { return LINALGD_BUILD_ID; }

Backend* CreateBackendOrExplain(BackendFactory factory, const char* build_id, const BackendConfig* config, char* error,
                                size_t error_size) {
  if (std::strcmp(build_id, BuildId()) != 0) {
    std::snprintf(error, error_size,
                  "the module is from build %s, but the program is from build %s; build or install both again",
                  BuildId(), build_id);
    return nullptr;
  }
  try {
    absl::StatusOr<std::unique_ptr<Backend>> backend = factory(*config);
    if (backend.ok()) return backend->release();
    std::snprintf(error, error_size, "%s", std::string(backend.status().message()).c_str());
  } catch (const std::exception& exception) {
    std::snprintf(error, error_size, "%s", exception.what());
  }
  return nullptr;
}

}  // namespace linalg

// How a back end is packed as a shared object.
#pragma once

#include <cstddef>
#include <memory>

#include "core/backend/backend.h"

// A module's only export. Returns a back end that the caller owns, or null with the cause in `error`. Nothing but
// plain C crosses before the build ids are known to match.
extern "C" __attribute__((visibility("default"))) linalg::Backend* linalgd_create_backend(
    const char* build_id, const linalg::BackendConfig* config, char* error, size_t error_size);

namespace linalg {

const char* BuildId();

using BackendFactory = absl::StatusOr<std::unique_ptr<Backend>> (*)(const BackendConfig&);

// The body of linalgd_create_backend.
Backend* CreateBackendOrExplain(BackendFactory factory, const char* build_id, const BackendConfig* config, char* error,
                                size_t error_size);

}  // namespace linalg

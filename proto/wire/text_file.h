#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace linalg::wire {

// The text of a small file of credentials, less any byte-order mark. An error gives `option`, which named the file, the
// path and the cause.
absl::StatusOr<std::string> ReadTextFile(std::string_view option, const std::string& path);

}  // namespace linalg::wire

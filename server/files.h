#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace linalg {

// The text of a small file that `flag` names, less any byte-order mark. An error gives the flag, path and cause.
absl::StatusOr<std::string> ReadTextFile(std::string_view flag, const std::string& path);

}  // namespace linalg

// In linalg-bench and linalg-load an error ends the run or a large part of it, so it is thrown, as StatusOr::value()
// does.
#pragma once

#include <string>

#include "core/tensor/error.h"

namespace linalg {

using StatusError = absl::BadStatusOrAccess;

inline void ThrowIfError(const absl::Status& status) {
  if (!status.ok()) throw StatusError(status);
}

template <class... Args>
[[noreturn]] void Throw(fmt::format_string<Args...> format, Args&&... args) {
  throw StatusError(absl::UnknownError(fmt::format(format, std::forward<Args>(args)...)));
}

inline std::string MessageOf(const StatusError& error) { return std::string(error.status().message()); }

}  // namespace linalg

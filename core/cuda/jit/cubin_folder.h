#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace linalg::cuda::jit {

// Compiled kernels on disk. A file is named by a digest of its key, and starts with one of its key and contents, so a
// damaged or misplaced file counts as missing. Several daemons may share the folder. Thread-safe.
class CubinFolder {
 public:
  explicit CubinFolder(std::filesystem::path folder, uintmax_t most_bytes = 256 << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  std::optional<std::string> Find(std::string_view key) const;
  // Deletes the files that were used least recently, if there is no room.
  absl::Status Add(std::string_view key, std::string_view cubin) const;

 private:
  void MakeRoom() const;

  std::filesystem::path folder_;
  uintmax_t most_bytes_;
};

}  // namespace linalg::cuda::jit

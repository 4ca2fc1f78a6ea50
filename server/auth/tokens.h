#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace linalg {

// The callers of a token file. It holds only digests, and no error quotes the file.
class Tokens {
 public:
  static absl::StatusOr<Tokens> Read(const std::string& path);

  // Takes the same time whichever token matches, and however nearly.
  std::optional<std::string> NameOf(std::string_view token) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  struct Entry {
    std::string name;
    Digest digest;
  };

  static Digest DigestOf(std::string_view token);

  std::vector<Entry> entries_;
};

}  // namespace linalg

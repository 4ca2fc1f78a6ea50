#include "server/files.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace linalg {

absl::StatusOr<std::string> ReadTextFile(std::string_view flag, const std::string& path) {
  constexpr size_t kLargestBytes = 4 << 20;
  const auto refuse = [&](const std::string& cause) {
    return absl::InvalidArgumentError(fmt::format("{}: cannot read {}: {}", flag, path, cause));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!file) return refuse(std::generic_category().message(errno));
  std::string text(kLargestBytes + 1, 0);
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return refuse(std::generic_category().message(errno));
  if (text.size() > kLargestBytes) return refuse("it is larger than 4 MiB");
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace linalg

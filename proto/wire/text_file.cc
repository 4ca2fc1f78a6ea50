#include "proto/wire/text_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/tensor/error.h"

namespace linalg::wire {

absl::StatusOr<std::string> ReadTextFile(std::string_view option, const std::string& path) {
  // Quoting this "path" would put a key in a log.
  if (path.find("-----BEGIN") != std::string::npos) {
    return Error(Reason::kInvalidParameter, "{} must be the path of a file, not its contents", option);
  }
  const auto refuse = [&](const std::string& cause) {
    return Error(Reason::kInvalidParameter, "{}: {} cannot be read: {}", option, path, cause);
  };
  constexpr size_t kLargestBytes = 4 << 20;
  std::string text(kLargestBytes + 1, 0);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!file) return refuse(std::generic_category().message(errno));
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return refuse(std::generic_category().message(errno));
  if (text.size() > kLargestBytes) return refuse("it is larger than 4 MiB");
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace linalg::wire

// Writes the files that are made from the operation table, or with --check fails if they are stale.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "client/cpp/generator/generator.h"
#include "core/ops/registry.h"

namespace linalg::generator {
namespace {

bool Update(const std::filesystem::path& path, const std::string& text, bool check) {
  std::ifstream file(path);
  if (std::string(std::istreambuf_iterator<char>(file), {}) == text) return true;
  if (!check && std::ofstream(path) << text << std::flush) return true;
  fmt::print(stderr, "{} {}\n", path.string(), check ? "is stale; build the target `generate`" : "cannot be written");
  return false;
}

int Run(std::span<char*> arguments) {
  const bool check = arguments.size() == 3 && std::string_view(arguments[1]) == "--check";
  if (arguments.size() != 2 && !check) {
    fmt::print(stderr, "usage: linalgd-generate [--check] SOURCE_ROOT\n");
    return 2;
  }
  const std::filesystem::path root = arguments.back();
  const bool header = Update(root / "client/cpp/linalgd/methods.h", MethodsHeader(MatrixOperations()), check);
  const bool page = Update(root / "docs/operations.md", ReferencePage(AllOperations()), check);
  return header && page ? 0 : 1;
}

}  // namespace
}  // namespace linalg::generator

int main(int argc, char** argv) try {
  return linalg::generator::Run({argv, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

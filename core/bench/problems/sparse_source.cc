#include "core/bench/problems/sparse_source.h"

#include <cmath>
#include <filesystem>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/verify/tools/status_error.h"

namespace linalg::bench {
namespace {

constexpr double kMostEntries = 1 << 30;

SparseSource Generate(const std::string& description) {
  const std::vector<std::string> parts = absl::StrSplit(description, ':');
  const std::string& kind = parts[0];
  std::vector<int64_t> numbers(parts.size() - 1);
  bool valid = true;
  for (size_t i = 0; i < numbers.size(); ++i) {
    valid = valid && absl::SimpleAtoi(parts[i + 1], &numbers[i]) && numbers[i] >= 1;
  }
  const int dimensions = kind == "grid2d" ? 2 : kind == "grid3d" ? 3 : 0;
  const bool is_grid = dimensions > 0 && numbers.size() == 1;
  const bool is_scattered = (kind == "random" || kind == "uneven") && numbers.size() == 2;
  if (!valid || !(is_grid || is_scattered)) Throw("it must be {}, with positive numbers", kPatternForms);
  const double entries =
      is_grid ? std::pow(numbers[0], dimensions) * (2 * dimensions + 1) : static_cast<double>(numbers[0]) * numbers[1];
  if (entries > kMostEntries) Throw("it may have 2^30 entries, but would have about {:.2g}", entries);
  return SparseSource{description, is_grid ? verify::GridPattern(numbers[0], dimensions)
                                           : verify::ScatteredPattern(numbers[0], numbers[1], kind == "uneven")};
}

template <class T>
void ReadArray(const std::filesystem::path& path, std::vector<T>& array) {
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) Throw("{}: {}; pack.py writes it", path.string(), error.message());
  array.resize(bytes / sizeof(T));
  if (bytes % sizeof(T) != 0 ||
      !std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(array.data()), bytes)) {
    Throw("{} cannot be read as {}-byte elements", path.string(), sizeof(T));
  }
}

SparseSource ReadFolder(const std::filesystem::path& folder) {
  SparseSource source{.name = (folder / "").parent_path().filename()};
  ReadArray(folder / "offsets.int32", source.pattern.offsets);
  ReadArray(folder / "indices.int32", source.pattern.indices);
  ReadArray(folder / "values.complex128", source.values);
  ReadArray(folder / "b.complex128", source.right_hand_sides);
  source.pattern.columns = source.n();
  if (source.n() < 1 || source.entries() == 0) Throw("it has no entries");
  const int64_t given = std::ssize(source.right_hand_sides);
  if (std::ssize(source.values) % source.entries() != 0 || (given != 0 && given != source.given_items() * source.n())) {
    Throw("{} values and {} elements of b are not whole items of {} and {}", source.values.size(), given,
          source.entries(), source.n());
  }
  return source;
}

}  // namespace

std::shared_ptr<const SparseSource> MakeSparseSource(const std::string& description) try {
  constexpr std::string_view kFile = "file:";
  SparseSource source =
      description.starts_with(kFile) ? ReadFolder(description.substr(kFile.size())) : Generate(description);
  const PatternArrays arrays{.rows = source.n(),
                             .columns = source.n(),
                             .offsets = IndexArray{DType::kInt32, source.n() + 1, source.pattern.offsets.data()},
                             .indices = IndexArray{DType::kInt32, source.entries(), source.pattern.indices.data()}};
  source.analyzed = Analyze(arrays).value();
  if (!source.analyzed.info.in_order) Throw("each row's indices must rise");
  return std::make_shared<const SparseSource>(std::move(source));
} catch (const StatusError& error) {
  Throw("--pattern {}: {}", Quoted(description), MessageOf(error));
}

}  // namespace linalg::bench

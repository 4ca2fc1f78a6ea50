#include "core/cuda/jit/cubin_folder.h"

#include <openssl/sha.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "absl/strings/escaping.h"
#include "core/tensor/error.h"
#include "core/tensor/random_hex.h"

namespace linalg::cuda::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".kernel";
constexpr size_t kDigestLength = size_t{2} * SHA256_DIGEST_LENGTH;

std::string Digest(std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

}  // namespace

std::optional<std::string> CubinFolder::Find(std::string_view key) const {
  const std::string name = Digest(key);
  const fs::path path = (folder_ / name).concat(kExtension);
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size < kDigestLength || size > most_bytes_) return std::nullopt;
  std::string contents(size, '\0');
  std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents));
  std::string cubin = contents.substr(kDigestLength);
  if (!contents.starts_with(Digest(name + cubin))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return cubin;
}

absl::Status CubinFolder::Add(std::string_view key, std::string_view cubin) const {
  const std::string name = Digest(key);
  // It has the extension too, so that one which a crash leaves is deleted in its turn.
  const fs::path partial = (folder_ / RandomHex()).concat(kExtension);
  std::error_code error;
  fs::create_directories(folder_, error);
  std::ofstream file(partial, std::ios::binary);
  file << Digest(name + std::string(cubin)) << cubin;
  file.close();
  if (!file) error = {errno, std::generic_category()};
  if (file) fs::rename(partial, (folder_ / name).concat(kExtension), error);
  MakeRoom();
  if (!error) return absl::OkStatus();
  return Error(Reason::kInternal, "a kernel cannot be saved in {}: {}", folder_.string(), error.message());
}

void CubinFolder::MakeRoom() const {
  std::error_code error;
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code gone;
    const uintmax_t size = entry->file_size(gone);
    if (!gone && entry->path().extension() == kExtension)
      files.emplace_back(entry->last_write_time(gone), size, entry->path());
  }
  std::ranges::sort(files, std::greater());
  uintmax_t bytes = 0;
  for (const auto& [time, size, path] : files) {
    if ((bytes += size) > most_bytes_) fs::remove(path, error);
  }
}

}  // namespace linalg::cuda::jit

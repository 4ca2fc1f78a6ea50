#include "server/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace linalg {
namespace {

using std::filesystem::path;

constexpr char kCgroupRoot[] = "/sys/fs/cgroup";

// This process's version 2 cgroup and those above it; each may set a limit.
std::vector<path> Cgroups() {
  std::vector<path> groups = {kCgroupRoot};
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const path& part : path(line.substr(4))) groups.push_back(groups.back() / part);
  }
  return groups;
}

// Nothing if the file is missing or sets no limit, which it writes as "max" or -1.
std::optional<int64_t> ReadLimit(const path& file, int word = 0) {
  std::ifstream in(file);
  int64_t value = 0;
  for (int i = 0; i <= word; ++i) in >> value;
  return in && value > 0 ? std::optional(value) : std::nullopt;
}

}  // namespace

int64_t UsableMemoryBytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const auto cap = [&](const path& file) { bytes = std::min(bytes, ReadLimit(file).value_or(bytes)); };
  for (const path& group : Cgroups()) cap(group / "memory.max");
  cap(path(kCgroupRoot) / "memory/memory.limit_in_bytes");
  return bytes;
}

int UsableCores() {
  cpu_set_t allowed;
  int64_t cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  const auto cap = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period) cores = std::min(cores, (*quota + *period - 1) / *period);
  };
  for (const path& group : Cgroups()) cap(ReadLimit(group / "cpu.max"), ReadLimit(group / "cpu.max", 1));
  const path version1 = path(kCgroupRoot) / "cpu";
  cap(ReadLimit(version1 / "cpu.cfs_quota_us"), ReadLimit(version1 / "cpu.cfs_period_us"));
  return static_cast<int>(cores);
}

}  // namespace linalg

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/engine/program_limits.h"
#include "server/net/listen_address.h"

namespace linalg {

// The daemon's flags, checked, with every default filled in. docs/configuration.md describes them.
struct Settings {
  enum class GpuUse { kIfPresent, kNever, kRequired };

  std::vector<ListenAddress> listen;
  std::optional<ListenAddress> health_listen;
  std::optional<ListenAddress> metrics_listen;
  // Paths, or empty.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  GpuUse gpu_use = GpuUse::kIfPresent;
  int gpu_index = 0;
  int threads = 1;
  bool fuses = true;
  std::string kernel_cache;  // A folder, or empty.
  int64_t host_memory_bytes = 0;
  int64_t device_memory_bytes = 0;  // 0 follows the device.
  int64_t max_message_bytes = 0;
  std::optional<int64_t> resident_quota_bytes;  // 0 is none.
  int64_t shared_bytes_per_second = 0;          // 0 is no limit.
  double max_flops = 1e15;
  int max_rank = kMaxRank;
  int max_steps = kMaxSteps;
  int max_connections = 4096;
  int max_calls = 1024;
  int max_queued = 256;
  uint32_t idle_expiry_seconds = 3600;
  uint32_t max_idle_expiry_seconds = 0;
  uint32_t max_call_seconds = 0;
  uint32_t stall_seconds = 60;
  uint32_t drain_seconds = 25;
  bool no_shared_memory = false;
  bool stop_on_eof = false;
  std::string log_level = "info";
  std::string log_format = "text";
  bool check = false;
};

struct ExitStatus {
  int code = 0;
};

// A flag beats its LINALGD_* variable, which beats its key in the config file. Gives a status to exit with if it has
// printed help, the version or an error.
std::variant<Settings, ExitStatus> ReadSettings(int argc, char** argv);

}  // namespace linalg

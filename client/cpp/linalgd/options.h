// How to connect, how to call, and what a call reports.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace linalgd {

enum class Device { kAuto, kCpu, kGpu };

struct ClientOptions {
  // To each daemon, for large calls. Small calls have connections of their own.
  int connections = 8;
  // What a chunk of a large batch carries each way, unless the daemon's limits call for less.
  int64_t chunk_bytes = 4 << 20;
  // How long a daemon has to answer at first, and again after it was lost.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  // How long a call goes on trying while daemons are unreachable or overloaded and it makes no progress.
  std::chrono::milliseconds retry_for = std::chrono::seconds(10);
  // Small calls that follow one another closely go down an open stream, which costs less than an RPC each.
  bool reuse_streams = true;

  // Sent with every call, with or without TLS.
  std::string token;
  // With no `ca`, the daemon's certificate must come from an authority that the system trusts.
  bool tls = false;
  // Paths of PEM files, which are read once, by Connect. Each implies `tls`.
  std::string ca;    // The authorities to trust, in place of the system's.
  std::string cert;  // This client's certificate, for mutual TLS.
  std::string key;   // Of `cert`, with no passphrase.
};

struct CallOptions {
  Device device = Device::kAuto;
  // For the whole call, with all its chunks and retries.
  std::optional<std::chrono::milliseconds> timeout;
  // Cancels the call, and its work on the daemon.
  std::stop_token stop;
  // Leaves Report::infos empty. The solution of a failed item is still all NaN.
  bool omit_info = false;
  // A kept tensor is released once unused for this long; 0 is never. Absent is the daemon's default.
  std::optional<std::chrono::seconds> idle_expiry;
};

// A call succeeds even if items of its batch are singular or hold NaN: look at `failed_items`.
struct Report {
  // Of the last step that has one: for each item, 0 for success, k > 0 if the k-th pivot is zero, -1 for NaN or Inf.
  const std::vector<int32_t>& info() const;

  std::vector<std::vector<int32_t>> infos;  // Of each step that has one, in order.
  int64_t failed_items = 0;                 // Entries of `infos` that are not 0.

  int64_t cpu_chunks = 0;
  int64_t gpu_chunks = 0;
  // On the daemons, summed over the chunks.
  double queue_seconds = 0;
  double copy_seconds = 0;
  double compute_seconds = 0;
};

struct ServerInfo {
  struct MemoryShare {
    std::string name;
    int64_t used_bytes = 0;
    int64_t capacity_bytes = 0;
  };

  std::string address;
  std::string version;
  std::string instance_id;
  std::string cpu;
  std::optional<std::string> gpu;
  std::vector<MemoryShare> memory;
};

}  // namespace linalgd

// How to connect, how to call, and what a call reports.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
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

  // With a daemon on this host, data goes through shared memory where it can.
  bool shared_memory = true;
};

// The options from `token` to `key`, checked and with the files read. Empty is absent.
struct Credentials {
  std::string token;
  bool tls = false;
  // In PEM.
  std::string ca;
  std::string cert;
  std::string key;
};

struct CallOptions {
  Device device = Device::kAuto;
  // For the whole call, with all its chunks and retries.
  std::optional<std::chrono::milliseconds> timeout;
  // Cancels the call, and its work on the daemon.
  std::stop_token stop;
  // Leaves all that a Report says of items empty. A failed item is still all NaN, unless it is singular only to working
  // precision or has not converged.
  bool omit_info = false;
  // A kept tensor is released once unused for this long; 0 is never. Absent is the daemon's default.
  // Given this, so is the analysis of a sparse pattern, but the next call makes it again.
  std::optional<std::chrono::seconds> idle_expiry;
  // Called as each chunk completes, on any of the call's threads but one at a time. It counts items of the batch.
  std::function<void(int64_t done, int64_t total)> progress;
  // Called often on the calling thread while it waits, as for a language that must run its signal handlers there.
  std::function<void()> while_waiting;
  // Leaves Report::infos empty, which saves a large batch four bytes an item. Report::failures says what failed.
  bool only_failures = false;
};

struct FailedItem {
  size_t step = 0;   // Counting the steps that have an `info`.
  int64_t item = 0;  // In the row-major order of that step's batch.
  int32_t info = 0;
};

// A call succeeds even if items of its batch are singular or hold NaN: look at `failed_items`.
struct Report {
  // Of the last step that has one: for each item, 0 for success, k > 0 if the k-th pivot is zero, -1 for NaN or Inf,
  // -2 if an iteration did not converge. Where a matrix must be positive definite, or of full rank, k > 0 says that its
  // first k columns show it not to be. A dense solve or an inverse gives n + 1 if its matrix is singular to working
  // precision, and computes the result all the same.
  const std::vector<int32_t>& info() const;
  // Likewise, of SparseTriangularSolve, Ilu0 or Ic0: the first row whose diagonal entry is missing from the pattern,
  // and the first whose pivot is within the tolerance of zero. They count from the pattern's index base, and -1 is
  // none.
  const std::vector<int32_t>& symbolic_row() const;
  const std::vector<int32_t>& numeric_row() const;
  // Likewise, of IterativeSolve: the most iterations, and the largest true |b - a x| / |b|, of the item's columns.
  const std::vector<int32_t>& iterations() const;
  const std::vector<double>& residual() const;
  // Likewise, of SolveWithReport or PositiveSolveWithReport, in the 1-norm: the largest |b - a x| / (|a| |x| + |b|) of
  // the item's columns, and an estimate of 1 / (|a| |inverse of a|).
  const std::vector<double>& backward_error() const;
  const std::vector<double>& rcond() const;
  // Likewise: a bound on the error of each column of x, over its largest entry. Unlike rcond(), scaling does not spoil
  // it.
  const std::vector<double>& error_bound() const;

  // The same, of each step that has one, in order.
  std::vector<std::vector<int32_t>> infos;
  std::vector<std::vector<int32_t>> symbolic_rows;
  std::vector<std::vector<int32_t>> numeric_rows;
  std::vector<std::vector<int32_t>> iteration_counts;
  std::vector<std::vector<double>> residuals;
  std::vector<std::vector<double>> backward_errors;
  std::vector<std::vector<double>> rconds;
  std::vector<std::vector<double>> error_bounds;
  // Entries of `infos` that are not 0, but of Det and Slogdet only the negative ones: 0 is a determinant too.
  int64_t failed_items = 0;
  std::vector<FailedItem> failures;  // Those same entries, in order.

  int64_t cpu_chunks = 0;
  int64_t gpu_chunks = 0;
  std::map<std::pair<std::string, Device>, int64_t> chunks;  // By address too.
  int64_t shared_bytes = 0;    // That went through shared memory, both ways. With 0, all went by socket.
  int64_t reserved_bytes = 0;  // The most memory that a daemon set aside for one chunk, with what that kept.
  // On the daemons, summed over the chunks.
  double queue_seconds = 0;
  double copy_seconds = 0;
  double compute_seconds = 0;
};

// Steps that a daemon runs as one, without writing out the values that pass between them.
struct FusedGroup {
  std::vector<std::string> operations;
  int64_t items = 0;
  double flops = 0;
  double bytes = 0;          // That it reads and writes.
  double unfused_bytes = 0;  // That its steps would, one by one.
};

// What computing some arrays would take.
struct Explanation {
  Device device = Device::kCpu;
  int64_t steps = 0;
  double flops = 0;
  int64_t working_bytes = 0;
  std::vector<FusedGroup> groups;
};

// The bytes that a client has moved so far, by socket or through shared memory.
struct Traffic {
  int64_t sent = 0;
  int64_t received = 0;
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
  std::vector<std::string> operations;
  int64_t max_message_bytes = 0;
  int64_t max_working_bytes = 0;
  double max_flops = 0;
  int64_t max_calls = 0;
};

}  // namespace linalgd

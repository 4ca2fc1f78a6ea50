// The interface between the engine and a back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/attributes.h"
#include "core/sparse/pattern.h"
#include "core/tensor/buffer.h"
#include "core/tensor/matrix_batch.h"
#include "core/tensor/strided_array.h"

namespace linalg {

// One tile of one step: `count` items, at least one, with shapes, dtypes, reach and indices already checked.
struct KernelCall {
  int64_t count = 0;
  // In the signature's order. They may overlap one another, and must not be changed.
  std::span<const MatrixBatch> operands;
  // Uninitialized, and at least one is not empty; the kernel writes every element. Each item is dense, row-major or
  // column-major, but items need not be adjacent. They overlap nothing. Only copy also takes other strides.
  std::span<const MatrixBatch> results;
  const Attributes* attributes = nullptr;  // Bound to the operation.
  std::span<const PatternInfo> patterns;   // See PatternOf().
  // As many uninitialized bytes as the kernel asked for, aligned as Backend::Allocate aligns.
  std::byte* scratch = nullptr;
  // Whether the caller has given up. A kernel that can run long polls this, on the thread that called it and not more
  // than about once a millisecond, and returns the error.
  const std::function<absl::Status()>* check_stop = nullptr;

  // If the operation takes arrays, the call is its whole step, and has these in place of the first three members: the
  // operands as they were bound, and then the result, which is dense, row-major and not empty. If the operation
  // `updates`, the result may be the first operand.
  std::span<const StridedArray> arrays;
  std::string_view operation;
  IndexGuard index_guard;
  bool is_repeatable = true;  // The caller was promised the same bits each time.
};

struct IndexFault {
  int64_t item = 0;
  int64_t position = 0;
  int64_t value = 0;
};

// Who has a stream, as far as a back end must know in order to share the device's time.
struct Tenant {
  // Differs between the callers that have work under way, and counts from 0.
  int number = 0;
  // Other callers have used the device lately, so long work should be cut finely.
  bool has_rivals = false;
  // Waits while it is another caller's turn, and fails if this one gives up meanwhile. A kernel that can run long calls
  // it on its own thread, where it has nothing running and holds nothing that others need.
  std::function<absl::Status()> give_way = [] { return absl::OkStatus(); };
};

// An ordered queue of work, used by one thread at a time, though not always the same one. Work may still be running
// when a method returns; its memory stays valid until Wait().
class DeviceStream {
 public:
  virtual ~DeviceStream() = default;

  // Between any two of host memory and this back end's memory.
  virtual absl::Status Copy(std::byte* destination, const std::byte* source, int64_t bytes) = 0;

  // The first entry outside [lowest, highest] in `count` int32 vectors, none of them empty. Waits for the answer.
  virtual absl::StatusOr<std::optional<IndexFault>> FindIndexFault(const MatrixBatch& indices, int64_t count,
                                                                   int64_t lowest, int64_t highest) = 0;

  virtual absl::Status Wait() = 0;

  Tenant tenant;
};

struct Kernel {
  // The stream is one that this back end created.
  std::function<absl::Status(DeviceStream&, const KernelCall&)> run;
  // All working memory that grows with the problem, so that admission knows it. It is asked before the operands
  // exist, from any thread: only counts, sizes, strides, attributes and patterns are set.
  std::function<int64_t(const KernelCall&)> scratch_bytes = [](const KernelCall&) { return 0; };
};

// By the operation's name and Binding::dtype.
using KernelTable = std::map<std::pair<std::string_view, DType>, Kernel>;

struct BackendInfo {
  std::string description;  // For people, such as "NVIDIA H100 80GB HBM3".
  // Of the back end's own memory that Allocate() may hand out; 0 if it works in host memory.
  int64_t device_memory_bytes = 0;
  int streams = 1;  // How many large calls are worth running at once.
  // About how much work to launch between two looks at a call's deadline.
  double tile_flops = 0;
  int64_t tile_bytes = 0;
  // For the log.
  std::string libraries;  // With their versions.
  std::vector<std::string> warnings;
};

enum class StreamPriority { kNormal, kUrgent };

class Fuser;  // In fusion.h.

// Thread-safe. It outlives its streams and buffers. No exception leaves it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const BackendInfo& info() const = 0;
  virtual const KernelTable& kernels() const = 0;
  // Null if the back end cannot run steps as a group.
  virtual Fuser* fuser() { return nullptr; }

  // Uninitialized memory that kernels work in, usable at once on any stream, aligned to 64 bytes on the host and 256 on
  // a device. The engine frees it only after waiting for the streams that used it. `bytes` may be 0.
  virtual absl::StatusOr<Buffer> Allocate(int64_t bytes) = 0;

  // Uninitialized host memory that DeviceStream::Copy() moves fastest; plain memory when that has run out.
  virtual absl::StatusOr<Buffer> AllocateStaging(int64_t bytes) = 0;

  // The same host bytes, which DeviceStream::Copy() moves fastest until the result is freed. They start on a page.
  // Slow, and freeing the result may wait for the device.
  virtual absl::StatusOr<Buffer> Pin(const Buffer& host) { return host; }

  // Slow; the engine keeps its streams. Work on an urgent stream overtakes that on the others where the device can.
  virtual absl::StatusOr<std::unique_ptr<DeviceStream>> CreateStream(StreamPriority priority) = 0;
};

struct BackendConfig {
  int threads = 1;                  // CPU: how many threads may work on one call, the caller's included.
  int device_index = 0;             // GPU.
  int64_t device_memory_bytes = 0;  // GPU: the cap on Allocate(); 0 follows the device's free memory.
  int64_t staging_bytes = 0;        // GPU: the cap on pinned host memory.
  int64_t host_memory_bytes = 0;    // GPU: what a device that shares the host's memory must leave free.
  bool fuses = true;
  std::string kernel_cache;  // GPU: a folder for compiled kernels; or empty.
  std::function<void(const std::string&)> warn = [](const std::string&) {};  // Of a fault that fails no call.
};

}  // namespace linalg

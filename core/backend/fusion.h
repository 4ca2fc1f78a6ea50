// Groups of steps that a back end runs as one, so that the values between them are never written out.
//
// A group works through independent items. Each of its nodes is a step cut down to one item: the loops that are left
// are the node's core, which is small and does not depend on the number of items.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/backend/backend.h"
#include "core/tensor/view.h"

namespace linalg {
namespace fusion {

struct ItemAxis {
  bool operator==(const ItemAxis&) const = default;

  int64_t size = 1;
  int64_t stride = 0;
};

// Where a node finds an operand, or puts its result.
struct Access {
  bool operator==(const Access&) const = default;
  bool is_shared() const { return !node && items.empty(); }

  std::optional<size_t> node;  // An earlier one. `core` then indexes the row-major order of its result.
  size_t buffer = 0;           // Otherwise one of the call's.
  View core;                   // Has the node's loops as its axes, and the stride 0 along one of size 1.
  // From one item to the next in the buffer, outermost first. Empty if all items share the operand.
  absl::InlinedVector<ItemAxis, 2> items;
  bool conjugate = false;
};

enum class NodeKind {
  kFunction,   // One of core/ops/array/functions.h.
  kCast,       // Or a copy.
  kConcat,     // Each operand has its own size along `axis`, unless that runs over items.
  kTake,       // `indexed` says how an index moves x, which has no other stride along `axis`.
  kReduction,  // One of core/ops/array/reductions.h.
  kProduct,    // The last three loops are m, n and k. A third operand is the addend.
  kSolver,  // One result of an operation on whole matrices. Its results are consecutive nodes, and cores are matrices.
};

struct Node {
  // The result's, with size 1 along the reduced loops.
  Dims ResultShape() const {
    Dims result = shape;
    for (size_t i = 0; i < shape.size(); ++i) result[i] = IsReduced(i) ? 1 : shape[i];
    return result;
  }
  bool IsReduced(size_t loop) const { return (reduced >> loop & 1) != 0; }

  NodeKind kind = NodeKind::kCast;
  std::string_view operation;
  Attributes attributes;  // Bound.
  DType dtype = DType::kFloat64;
  Dims shape;             // Of its loops.
  uint32_t reduced = 0;   // A bit for each loop.
  bool is_total = false;  // It reduces the items too, so no node can read it.
  std::vector<Access> operands;
  std::optional<Access> output;  // Set if the result is needed outside the group.

  size_t axis = 0;
  ItemAxis indexed;
  // Of a concat along an axis of items: where each operand ends, and how many items there are to a position.
  std::vector<int64_t> ends;
  int64_t items_per_position = 0;

  size_t result = 0;
  bool is_info = false;
  bool checks_triangle = false;
};

struct Group {
  int64_t items = 0;
  std::vector<Node> nodes;
  // Of the buffers that it reads and writes, and of its steps one by one.
  double bytes = 0;
  double unfused_bytes = 0;
  double flops = 0;
  size_t steps = 0;
};

}  // namespace fusion

struct FusedCall {
  std::span<std::byte* const> buffers;
  // Has the scratch, `check_stop` and the guard. A kernel that meets a bad index, or an item that only the steps' own
  // kernels can judge, reports to the guard, and the engine runs the program again unfused.
  KernelCall common;
  absl::FunctionRef<absl::Status(double tiles)> allow;  // To be called before queueing so much work.
};

// A group as one back end runs it. Thread-safe.
class FusedKernel {
 public:
  enum class State { kPending, kReady, kFailed };

  virtual ~FusedKernel() = default;

  // Starts any compiling, on the caller's account, and waits for it no longer than `patience`.
  virtual State Prepare(const std::string& /*caller*/, std::chrono::milliseconds /*patience*/) { return State::kReady; }
  virtual int64_t scratch_bytes() const = 0;
  // Once it is ready.
  virtual absl::Status Run(DeviceStream& stream, const FusedCall& call) const = 0;
};

// Thread-safe.
class Fuser {
 public:
  virtual ~Fuser() = default;

  // Whether a group may have the step that this node stands for. It has the largest number of items that it can.
  virtual bool Takes(const fusion::Node& node) const = 0;
  // Null if the group does not fit, or its steps are as fast one by one.
  virtual std::unique_ptr<FusedKernel> Fuse(const fusion::Group& group) = 0;
  // Whether its kernels are generated, and take a while to be ready. Those report every failed item to the guard, and
  // so only ever give an `info` of 0.
  virtual bool compiles() const = 0;
};

}  // namespace linalg

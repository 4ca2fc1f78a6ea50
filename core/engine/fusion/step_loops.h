// A step as nested loops, of which some run over a group's items and the rest are its core.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "core/backend/fusion.h"
#include "core/engine/plan/plan.h"

namespace linalg {

// The items are consecutive loops, from one that the step's shape alone decides. A group has as many items as suits all
// its steps, so the last of those loops may be split between the items and the core.
class StepLoops {
 public:
  // Absent if no group can have the step. It points into `step`.
  static std::optional<StepLoops> Of(const PlannedStep& step);

  int64_t most_items() const { return most_items_; }
  bool is_total() const { return (reduced_ >> first_ & 1) != 0; }
  bool is_solver() const { return kind_ == fusion::NodeKind::kSolver; }
  bool is_product() const { return kind_ == fusion::NodeKind::kProduct; }
  // Whether its result is so much larger than its operands that computing it again is cheaper than reading it.
  bool Expands() const;
  // The numbers of items that split no loop, largest first.
  Dims WholeCuts() const;

  // Gives the step that computes a buffer in the group, with the index of that result and its node; or null.
  struct Producer {
    const StepLoops* loops = nullptr;
    size_t result = 0;
    size_t node = 0;
  };
  using FindProducer = absl::FunctionRef<Producer(size_t buffer)>;

  // Whether the loops make so many items, each of which reads only its own part of the group's results.
  bool CanCut(int64_t items, FindProducer find) const;
  // Of a cut that is possible: a node for each result, all with outputs. Buffers are numbered as in the plan.
  std::vector<fusion::Node> Cut(int64_t items, FindProducer find) const;

 private:
  bool Describe();
  void DescribeProduct();
  void ChooseItems();
  // How much of each loop goes to the items.
  std::optional<Dims> Split(int64_t items) const;
  // The elements of a result from one item to the next.
  int64_t ItemStride(size_t result, int64_t items) const;
  std::optional<fusion::Access> CutOperand(size_t operand, const Dims& split, int64_t items, FindProducer find) const;
  fusion::Access CutView(const View& view, const Dims& split) const;

  const PlannedStep* step_ = nullptr;
  fusion::NodeKind kind_ = fusion::NodeKind::kCast;
  Dims shape_;  // Of a solver, the batch.
  uint32_t reduced_ = 0;
  size_t axis_ = 0;
  std::vector<View> operands_;  // Those that count, with the loops as their axes.
  size_t first_ = 0;
  int64_t most_items_ = 1;
};

}  // namespace linalg

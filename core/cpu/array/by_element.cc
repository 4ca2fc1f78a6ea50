// by_element.
#include "core/backend/composed/stages.h"
#include "core/cpu/kernels.h"

namespace linalg::cpu {
namespace {

template <class T>
void ByElement(Team& team, const KernelCall& call) {
  const algorithms::ElementSteps<algorithms::NumberOf<T>> step{ElementCallOf(call)};
  const MatrixBatch& domain = call.operands[0];
  const double cost = 4 * std::max({PassCost(domain), PassCost(step.a), PassCost(step.x)});
  team.ForEachItem(call.count, cost, [&](int64_t item, Team& member) {
    member.Split(domain.cols, kCacheLineBytes, cost / domain.cols, [&](Interval cols, Team& /*member*/) {
      for (int64_t i = 0; i < domain.rows; ++i) {
        for (int64_t j = cols.begin; j < cols.end; ++j) step(item, i, j);
      }
    });
  });
}

const Registration kByElement("by_element", []<class T>() { return ByElement<T>; });

}  // namespace
}  // namespace linalg::cpu

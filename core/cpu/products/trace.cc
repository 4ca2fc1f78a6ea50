#include <algorithm>
#include <complex>
#include <type_traits>

#include "core/cpu/kernels.h"
#include "core/cpu/matrix.h"

namespace linalg::cpu {
namespace {

template <class T>
void Trace(Team& team, const KernelCall& call) {
  using Sum = std::conditional_t<kIsComplex<T>, std::complex<double>, double>;
  const int64_t length = std::min(call.operands[0].rows, call.operands[0].cols);
  team.ForEachItem(call.count, kElementCost * (length + 1), [&](int64_t item, Team& /*member*/) {
    const auto a = Matrix<const T>::Item(call.operands[0], item);
    Sum sum = 0;
    for (int64_t k = 0; k < length; ++k) sum += a.Value(k, k);
    *call.results[0].item<T>(item) = static_cast<T>(sum);
  });
}

const Registration kTrace("trace", []<class T>() { return Trace<T>; });

}  // namespace
}  // namespace linalg::cpu

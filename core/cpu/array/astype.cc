// astype.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/cpu/array/transform.h"
#include "core/cpu/array/widen.h"
#include "core/cpu/kernels.h"

namespace linalg::cpu {
namespace {

// Of the two floats around x, the one whose last bit is set. Rounding that to fewer bits is the same as rounding x.
template <class From>
float RoundToOdd(From x) {
  using Exact = std::conditional_t<std::is_integral_v<From> && sizeof(From) == 8, long double, double>;
  const auto nearest = static_cast<float>(x);
  const Exact wanted = std::abs(static_cast<Exact>(x));
  const Exact got = std::abs(nearest);
  const auto bits = std::bit_cast<uint32_t>(nearest);
  if (got > wanted) return std::bit_cast<float>((bits - 1) | 1);
  return got < wanted ? std::bit_cast<float>(bits | 1) : nearest;
}

template <class To, class From>
To Convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (IsHalf(DTypeOf<From>())) {
    return Convert<To>(Widen(x));
  } else if constexpr (IsHalf(DTypeOf<To>()) && std::is_same_v<From, float>) {
    return Narrow<To>(x);
  } else if constexpr (IsHalf(DTypeOf<To>())) {
    return Narrow<To>(RoundToOdd(x));
  } else if constexpr (kIsComplex<To> && !kIsComplex<From>) {
    return To(static_cast<Real<To>>(x));
  } else {
    return static_cast<To>(x);
  }
}

// Only this differs between the many pairs of types.
using BlockConverter = void(const MatrixBatch& from, const MatrixBatch& to, int64_t item, Interval rows, Interval cols);

template <class To, class From>
void ConvertBlock(const MatrixBatch& from, const MatrixBatch& to, int64_t item, Interval rows, Interval cols) {
  const auto convert = [](Loaded<From> x) { return Convert<To>(static_cast<From>(x)); };
  TransformRows(Matrix<To>::Item(to, item).Block(rows, cols), convert,
                Matrix<const Loaded<From>>::Item(from, item).Block(rows, cols));
}

// Null for the pairs that binding refuses.
BlockConverter* ConverterFor(DType from, DType to) {
  return WithScalar(from, [&]<class From>() {
    return WithScalar(to, []<class To>() -> BlockConverter* {
      if constexpr (CanConvert(DTypeOf<From>(), DTypeOf<To>())) {
        return ConvertBlock<To, From>;
      } else {
        return nullptr;
      }
    });
  });
}

bool RunsDownColumns(const MatrixBatch& batch) { return Matrix<const std::byte>::Item(batch, 0).RunsDownColumns(); }

void Astype(Team& team, const KernelCall& call) {
  const bool transposed = RunsDownColumns(call.results[0]);
  const MatrixBatch from = transposed ? call.operands[0].Transposed() : call.operands[0];
  const MatrixBatch to = transposed ? call.results[0].Transposed() : call.results[0];
  BlockConverter* const convert = ConverterFor(from.dtype, to.dtype);
  const int64_t width = std::min(to.cols, RunsDownColumns(from) ? kTransposingBlockWidth : kBlockElements);
  const int64_t height = kBlockElements / width;
  team.ForEachItem(call.count, 2 * PassCost(to), [&](int64_t item, Team& member) {
    if (to.rows <= height && to.cols <= width) return convert(from, to, item, {0, to.rows}, {0, to.cols});
    ForEachBlock(member, to.rows, to.cols, height, width, 2 * kElementCost,
                 [&](Interval rows, Interval cols, Team& /*member*/) { convert(from, to, item, rows, cols); });
  });
}

const Registration<kAllDTypes> kAstype("astype", []<class T>() { return Astype; });

}  // namespace
}  // namespace linalg::cpu

// The element-wise functions of arrays.
#include <cstring>
#include <optional>

#include "core/algorithms/array/functors.h"
#include "core/cpu/array/blocks.h"
#include "core/cpu/array/vector_math.h"
#include "core/cpu/kernels.h"

namespace linalg::cpu {
namespace {

// The most lanes of a vector. A loop takes whole groups, so that no element goes to a function's scalar form, whose
// last bit may differ.
constexpr int64_t kGroup = 64;
constexpr int64_t kGroupBytes = kGroup * sizeof(std::complex<double>);

using Operands = std::array<const std::byte*, 3>;
using FunctionLoop = void(const std::byte* x, const std::byte* y, const std::byte* z, std::byte* out, int64_t groups);

// A complex number is read and written by parts, which the compiler can put in vectors.
template <class T>
T ElementAt(const std::byte* data, int64_t i) {
  if constexpr (kIsComplex<T>) {
    return {ElementAt<Real<T>>(data, 2 * i), ElementAt<Real<T>>(data, 2 * i + 1)};
  } else {
    return static_cast<T>(reinterpret_cast<const Loaded<T>*>(data)[i]);
  }
}

template <class T>
void SetElement(std::byte* data, int64_t i, T value) {
  if constexpr (kIsComplex<T>) {
    SetElement(data, 2 * i, value.real());
    SetElement(data, 2 * i + 1, value.imag());
  } else {
    reinterpret_cast<Loaded<T>*>(data)[i] = value;
  }
}

template <Function kFunction, class T>
[[gnu::flatten]] void ApplyToGroups(const std::byte* __restrict x, const std::byte* __restrict y,
                                    const std::byte* __restrict z, std::byte* __restrict out, int64_t groups) {
  constexpr Form kForm = RowOf(kFunction).form;
  for (int64_t i = 0; i < groups * kGroup; ++i) {
    SetElement(out, i,
               arrays::Functor<kFunction>::template Apply<T>(ElementAt<arrays::FirstOf<kForm, T>>(x, i),
                                                             ArityOf(kForm) > 1 ? ElementAt<T>(y, i) : T(),
                                                             ArityOf(kForm) > 2 ? ElementAt<T>(z, i) : T()));
  }
}

// Applies a function to one block after another.
class Mapper {
 public:
  Mapper(FunctionLoop* loop, std::span<const StridedArray> arrays, const LoopNest& nest)
      : loop_(loop),
        arity_(std::ssize(arrays) - 1),
        result_width_(SizeOf(ComputedDType(arrays.back().dtype))),
        writer_(arrays.back(), ComputedDType(arrays.back().dtype)) {
    for (int k = 0; k < arity_; ++k) {
      widths_[k] = SizeOf(ComputedDType(arrays[k].dtype));
      readers_[k].emplace(arrays[k], nest, k, ComputedDType(arrays[k].dtype));
    }
  }

  void Map(Interval range) {
    Operands in{};
    for (int k = 0; k < arity_; ++k) in[k] = readers_[k]->Read(range);
    writer_.Write(range, [&](std::byte* out) {
      const int64_t groups = range.size() / kGroup;
      loop_(in[0], in[1], in[2], out, groups);
      if (range.size() % kGroup != 0) MapTail(in, out, {groups * kGroup, range.size()});
    });
  }

 private:
  // As one more group, which reaches back over elements that are done if there are any, and is padded otherwise.
  void MapTail(Operands in, std::byte* out, Interval tail) {
    if (tail.begin > 0) {
      for (int k = 0; k < arity_; ++k) in[k] += (tail.end - kGroup) * widths_[k];
      return loop_(in[0], in[1], in[2], out + (tail.end - kGroup) * result_width_, 1);
    }
    alignas(kCacheLineBytes) std::array<std::array<std::byte, kGroupBytes>, 4> padded;
    for (int k = 0; k < arity_; ++k) {
      const int64_t bytes = tail.end * widths_[k];
      for (int64_t at = 0; at < kGroup * widths_[k]; at += bytes) {
        std::memcpy(&padded[k][at], in[k], std::min(bytes, kGroupBytes - at));
      }
    }
    loop_(padded[0].data(), padded[1].data(), padded[2].data(), padded[3].data(), 1);
    std::memcpy(out, padded[3].data(), tail.end * result_width_);
  }

  FunctionLoop* loop_;
  int64_t arity_;
  int64_t result_width_;
  std::array<int64_t, 3> widths_{};
  std::array<std::optional<BlockReader>, 3> readers_;
  BlockWriter writer_;
};

void Map(Team& team, const KernelCall& call, FunctionLoop* loop, Work work) {
  const auto operands = call.arrays.first(call.arrays.size() - 1);
  const LoopNest nest(operands);
  // Blocks of whole rows read a broadcast row once.
  int64_t length = BlockLength(operands.back().dtype);
  if (const int64_t row = nest.axes[0].size; nest.rank > 1 && row <= length) length -= length % row;
  const double cost = kElementCost * (std::ssize(call.arrays) + (work == Work::kHeavy ? 8 : 0));
  team.Split(nest.count, length, cost, [&](Interval range, Team& /*member*/) {
    Mapper mapper(loop, call.arrays, nest);
    ForEachPart(range, length, [&](Interval part) { mapper.Map(part); });
  });
}

template <Function kFunction, class T>
void Run(Team& team, const KernelCall& call) {
  Map(team, call, ApplyToGroups<kFunction, T>, RowOf(kFunction).work);
}

#define LINALG_ROW(Name, name, form, dtypes, ...) \
  const Registration<dtypes> k##Name(name, []<class T>() { return Run<Function::k##Name, Wide<T>>; });
LINALG_ELEMENTWISE_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW

}  // namespace
}  // namespace linalg::cpu

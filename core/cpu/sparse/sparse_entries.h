// Between an item's stored values and its entries, in working memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/cpu/item_by_item.h"
#include "core/cpu/matrix.h"
#include "core/ops/sparse/sparse.h"

namespace linalg::cpu {

template <class T>
void GatherEntries(const Pattern& pattern, Matrix<const T> values, T* entries) {
  for (int32_t e = 0; e < pattern.entries; ++e) entries[e] = pattern.ValueOf(e, values.data, values.row_stride);
}

template <class T>
void ScatterEntries(const Pattern& pattern, const T* entries, Matrix<T> values) {
  for (int32_t position = 0; position < pattern.stored; ++position) {
    const int32_t entry = pattern.EntryStoredAt(position);
    values(position, 0) = entry == kNoIndex ? T(0) : entries[entry];
  }
}

// The entries of a call's matrices for reading: the values themselves where they can serve, and otherwise a copy.
template <class T>
class EntryReader {
 public:
  EntryReader(const KernelCall& call, Workspace& memory)
      : values_(call.operands[0]),
        sources_(call.patterns[0].sources),
        in_place_(call.patterns[0].in_order && values_.row_stride == 1),
        copy_(memory.Take<T>(in_place_ ? 0 : call.patterns[0].entries)) {}

  double cost() const { return in_place_ ? 0 : kElementCost * sources_; }

  const T* Of(const Pattern& pattern, int64_t item) const {
    const auto values = Matrix<const T>::Item(values_, item);
    if (in_place_) return values.data;
    GatherEntries(pattern, values, copy_);
    return copy_;
  }

 private:
  const MatrixBatch& values_;
  int32_t sources_;
  bool in_place_;
  T* copy_;
};

// Of one term of a sum over a sparse row, whose index and operand are both loaded.
template <class T>
inline constexpr double kSparseTermCost = kElementCost* kTermFlops<T>;

// The sum of entry times x[index] over the positions of one row from `begin` up to `end`, computed in Sum.
template <class Sum, class T>
[[gnu::always_inline]] inline Sum SparseDot(const CompressedRows& compressed, int32_t begin, int32_t end,
                                            const T* entries, bool conjugate, const T* x, int64_t stride = 1) {
  const auto term = [&](int32_t position) {
    return Times(Sum(ConjugateIf(conjugate, entries[compressed.EntryAt(position)])),
                 Sum(x[compressed.indices[position] * stride]));
  };
  // Two sums, so that neither waits for the other's additions.
  Sum even = 0;
  Sum odd = 0;
  for (; begin < end - 1; begin += 2) {
    even += term(begin);
    odd += term(begin + 1);
  }
  if (begin < end) even += term(begin);
  return even + odd;
}

// Calls body(rows, conjugate, stride), with constants for the usual values so that their tests leave its loops.
template <class Body>
void WithUsualCase(const CompressedRows& compressed, bool conjugate, int64_t stride, const Body& body) {
  if (compressed.entries != nullptr || conjugate || stride != 1) return body(compressed, conjugate, stride);
  CompressedRows rows = compressed;
  rows.entries = nullptr;
  body(rows, std::false_type(), std::integral_constant<int64_t, 1>());
}

}  // namespace linalg::cpu

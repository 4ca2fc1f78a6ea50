// Strided arrays that own their memory, and plain loops over them.
#pragma once

#include <algorithm>
#include <complex>
#include <numeric>
#include <random>
#include <vector>

#include "linalgd/array.h"

namespace linalgd::test {

using Random = std::mt19937_64;

inline int64_t Between(Random& random, int64_t least, int64_t most) {
  return std::uniform_int_distribution(least, most)(random);
}

inline Dims Joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

template <class Visit>
void ForEachIndex(const Dims& shape, Visit visit) {
  if (linalg::ElementCount(shape) == 0) return;
  Dims index(shape.size(), 0);
  do {
    visit(std::as_const(index));
  } while (linalg::NextIndex(index, shape));
}

template <class T = double>
class Tensor {
 public:
  static constexpr T kPadding = -777;

  // All of its memory starts as padding. Without strides it is row-major.
  explicit Tensor(const Dims& shape, const Dims& strides = {}) : view_(linalg::View::Dense(kDType, shape)) {
    if (!strides.empty()) view_.strides = strides;
    const linalg::Range reach = view_.ByteReach();
    view_.offset = kMargin - reach.begin / int64_t{sizeof(T)};
    memory_.assign(reach.size() / sizeof(T) + 2 * kMargin, kPadding);
  }

  // With its axes in any order, and some of them padded or reversed.
  static Tensor Scattered(const Dims& shape, Random& random) {
    Dims order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (Between(random, 0, 1) == 1) std::shuffle(order.begin(), order.end(), random);
    Dims strides(shape.size());
    int64_t stride = 1;
    for (const int64_t axis : order) {
      if (Between(random, 0, 3) == 0) ++stride;
      strides[axis] = Between(random, 0, 4) == 0 ? -stride : stride;
      stride *= std::max<int64_t>(shape[axis], 1);
    }
    return Tensor(shape, strides);
  }

  // Small whole numbers, whose sums and products are exact on every device.
  Tensor Filled(Random& random) && {
    ForEachIndex(shape(), [&](const Dims& index) {
      T& element = (*this)[index] = Between(random, -4, 4);
      if constexpr (IsComplex(kDType)) element.imag(Between(random, -4, 4));
    });
    return std::move(*this);
  }

  // Square matrices that are well conditioned, and whose pivots lie clearly below the diagonal.
  Tensor Invertible(Random& random) && {
    Tensor matrices = std::move(*this).Filled(random);
    const size_t rank = matrices.shape().size();
    const int64_t n = matrices.shape().back();
    ForEachIndex(matrices.shape(), [&](const Dims& index) {
      if (index[rank - 2] == (index[rank - 1] + 1) % n) matrices[index] += 12 * n;
    });
    return matrices;
  }

  const Dims& shape() const { return view_.shape; }
  Array<T> array() { return Strided(&memory_[view_.offset], view_.shape, view_.strides); }
  Array<const T> array() const { return Strided(&memory_[view_.offset], view_.shape, view_.strides); }

  // The index broadcasts.
  T& operator[](const Dims& index) { return memory_[PlaceOf(index)]; }
  T operator[](const Dims& index) const { return memory_[PlaceOf(index)]; }

  // In row-major order.
  std::vector<T> elements() const {
    std::vector<T> elements;
    ForEachIndex(shape(), [&](const Dims& index) { elements.push_back((*this)[index]); });
    return elements;
  }

  bool PaddingIsIntact() const {
    Tensor blank = *this;
    ForEachIndex(shape(), [&](const Dims& index) { blank[index] = kPadding; });
    return std::count(blank.memory_.begin(), blank.memory_.end(), kPadding) == std::ssize(memory_);
  }

 private:
  static constexpr DType kDType = linalg::DTypeOf<T>();
  static constexpr int64_t kMargin = 4;

  int64_t PlaceOf(const Dims& index) const {
    int64_t place = view_.offset;
    for (size_t axis = 0; axis < view_.rank(); ++axis) {
      if (view_.shape[axis] > 1) place += index[index.size() - view_.rank() + axis] * view_.strides[axis];
    }
    return place;
  }

  linalg::View view_;
  std::vector<T> memory_;
};

// The tensor whose elements are element(index).
template <class Element>
auto Tabulate(const Dims& shape, Element element) {
  Tensor<decltype(element(shape))> result(shape);
  ForEachIndex(shape, [&](const Dims& index) { result[index] = element(index); });
  return result;
}

template <class T>
Tensor<T> Transposed(const Tensor<T>& a, bool conjugate = false) {
  const auto swapped = [](Dims dims) {
    std::swap(dims[dims.size() - 2], dims.back());
    return dims;
  };
  return Tabulate(swapped(a.shape()), [&](const Dims& index) {
    T element = a[swapped(index)];
    if constexpr (IsComplex(linalg::DTypeOf<T>())) element = conjugate ? std::conj(element) : element;
    return element;
  });
}

template <class T>
Tensor<T> Product(const Tensor<T>& a, const Tensor<T>& b) {
  const auto batch = [](const Dims& shape) { return Dims(shape.begin(), shape.end() - 2); };
  const Dims shape = Joined(linalg::BroadcastShapes(batch(a.shape()), batch(b.shape())).value(),
                            {a.shape().end()[-2], b.shape().back()});
  return Tabulate(shape, [&](const Dims& index) {
    T sum = 0;
    Dims in_a = index;
    Dims in_b = index;
    for (int64_t k = 0; k < a.shape().back(); ++k) {
      in_a.back() = in_b.end()[-2] = k;
      sum += a[in_a] * b[in_b];
    }
    return sum;
  });
}

}  // namespace linalgd::test

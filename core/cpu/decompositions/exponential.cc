// expm: small items in SIMD lanes, and others by the packed product.
#include "core/algorithms/exponential.h"

#include <array>

#include "core/algorithms/view.h"
#include "core/cpu/decompositions/lanes.h"
#include "core/cpu/item_by_item.h"
#include "core/cpu/products/tiled_product.h"

namespace linalg::cpu {
namespace {

namespace exponential = algorithms::exponential;

// What the two Spaces share: dense, row-major matrices, whose entries are all one thread's.
template <class T>
struct WholeMatrices {
  using R = algorithms::RealOf<T>;

  WholeMatrices(Workspace& memory, int64_t order) : n(order), units(memory.Take<R>(n)) {
    for (T*& matrix : matrices) matrix = memory.Take<T>(n * n);
  }

  HWY_INLINE void ForEach(const auto& f) const {
    const int64_t order = n;
    for (int64_t i = 0; i < order; ++i) {
      for (int64_t j = 0; j < order; ++j) f(i * order + j, i, j);
    }
  }
  HWY_INLINE void ForEachOnDiagonal(const auto& f) const {
    for (int64_t i = 0; i < n; ++i) f(i * n + i, i);
  }
  static R Sum(R x) { return x; }
  static R Largest(R x) { return x; }
  static void Sync() {}

  int64_t n;
  R* units;
  std::array<T*, exponential::kMatrices> matrices{};
};

template <class Element>
struct OneItem : WholeMatrices<algorithms::NumberOf<Element>> {
  using T = algorithms::NumberOf<Element>;

  Matrix<Element> AsMatrix(T* entries) const {
    return {reinterpret_cast<Element*>(entries), this->n, this->n, this->n, 1};
  }

  void AddProduct(T* x, T* y, T* sum) const {
    ForEachProductTile<Element>(*team, this->n, this->n, this->n, [&](Interval rows, Interval cols, Team& member) {
      AddTileProduct(member, Element(1), AsMatrix(x).Const().Rows(rows), AsMatrix(y).Const().Columns(cols),
                     AsMatrix(sum).Block(rows, cols));
    });
  }
  void Multiply(T* x, T* y, T* product) const {
    std::fill_n(product, this->n * this->n, T{});
    AddProduct(x, y, product);
  }
  bool Continues(bool wanted) const { return wanted && team->Proceed(kElementCost * this->n * this->n); }

  Team* team = nullptr;
};

template <class Element>
struct ItemsInLanes : WholeMatrices<LanesOf<Element>> {
  using T = LanesOf<Element>;

  // A block that would pass the edge repeats the last row or column.
  template <bool kAdds>
  HWY_NOINLINE void Accumulate(const T* x, const T* y, T* result) const {
    constexpr int kRows = kIsComplex<Element> ? 2 : kHasManyRegisters ? 4 : 3;
    constexpr int kColumns = kHasManyRegisters ? 4 : kIsComplex<Element> ? 2 : 3;
    const int64_t n = this->n;
    for (int64_t top = 0; top < n; top += kRows) {
      for (int64_t left = 0; left < n; left += kColumns) {
        const auto row = [&](int r) { return std::min(top + r, n - 1) * n; };
        const auto column = [&](int c) { return std::min(left + c, n - 1); };
        T sums[kRows * kColumns];
        const auto for_each_sum = [&](const auto& f) {
#pragma GCC unroll 16
          for (int s = 0; s < kRows * kColumns; ++s) f(sums[s], row(s / kColumns), column(s % kColumns));
        };
        const T zero = algorithms::Make<T>(Real<Element>{0}, Real<Element>{0});
        for_each_sum([&](T& sum, int64_t i, int64_t j) { sum = kAdds ? result[i + j] : zero; });
        for (int64_t k = 0; k < n; ++k) {
          for_each_sum(
              [&](T& sum, int64_t i, int64_t j) { sum = algorithms::PlusProduct(sum, x[i + k], y[k * n + j]); });
        }
        for_each_sum([&](T& sum, int64_t i, int64_t j) { result[i + j] = sum; });
      }
    }
  }
  void AddProduct(const T* x, const T* y, T* sum) const { Accumulate<true>(x, y, sum); }
  void Multiply(const T* x, const T* y, T* product) const { Accumulate<false>(x, y, product); }
  static bool Continues(auto wanted) { return Any(wanted); }
};

template <class Element>
void ExponentiateInLanes(const KernelCall& call, Interval items, std::byte* scratch, Redo /*redo*/) {
  Workspace memory(scratch);
  ItemsInLanes<Element> space{{memory, call.operands[0].rows}};
  const auto matrix = InterleavedMatrix<Element>::In(reinterpret_cast<std::byte*>(space.matrices[0]), space.n);
  ForEachLaneGroup<Element>(items, [&](Interval group, Interval /*next*/) {
    Interleaving<Element>::Load(call.operands[0], group, matrix);
    const auto infos = exponential::Exponentiate<LanesOf<Element>>(space, space.n);
    Interleaving<Element>::Store(matrix, call.results[0], group);
    for (int64_t lane = 0; lane < group.size(); ++lane) {
      *call.results[1].item<int32_t>(group.begin + lane) = static_cast<int32_t>(infos[lane]);
    }
  });
}

template <class Element>
class Exponential {
 public:
  Exponential(const KernelCall& call, Workspace& memory) : call_(call), space_{{memory, call.operands[0].rows}} {}

  double cost() const { return 8 * ProductCost<Element>(space_.n, space_.n, space_.n); }

  InterleavedPath interleaved() const {
    if (!SuitsInterleaving(space_.n, kInterleavedExpmOrder, call_.count, kLanes<Element>)) return {};
    Workspace measured(nullptr);
    [[maybe_unused]] const ItemsInLanes<Element> space{{measured, space_.n}};
    return {ExponentiateInLanes<Element>, kLanes<Element>, measured.used_bytes()};
  }

  void Run(Team& team, int64_t item) {
    int32_t& info = *call_.results[1].item<int32_t>(item) = 0;
    if (space_.n == 0) return;
    const algorithms::Item<T> a(call_.operands[0], item);
    const algorithms::Item<T> result(call_.results[0], item);
    T* const entries = space_.matrices[0];
    space_.team = &team;
    space_.ForEach([&](int64_t e, int64_t i, int64_t j) { entries[e] = a.Get(i, j); });
    info = static_cast<int32_t>(exponential::Exponentiate<T>(space_, space_.n));
    space_.ForEach([&](int64_t e, int64_t i, int64_t j) { result.Set(i, j, entries[e]); });
  }

 private:
  using T = algorithms::NumberOf<Element>;

  const KernelCall& call_;
  OneItem<Element> space_;
};

const Registration kExpm("expm", []<class T>() { return ItemByItem<Exponential<T>>::kKernel; });

}  // namespace
}  // namespace linalg::cpu

// The System of core/sparse/krylov.h, for a block group. Each thread has the same elements of every vector, so only
// products, substitutions and sums make the block group wait. Those are not inlined, since the methods call each in
// several positions.
#pragma once

#include <cstdint>

#include "core/cuda/sparse/segment.cuh"
#include "core/cuda/sparse_solve/sparse_substitution.cuh"
#include "core/ops/solvers/conditioning.h"

namespace linalg::cuda {

// Exact unless the result is out of range. In two factors, since the power itself may be.
template <class T>
__device__ DoubleOf<T> TimesPowerOfTwo(T value, int exponent) {
  const auto power = [](int e) { return __hiloint2double((1023 + e) << 20, 0); };
  return MapParts<DoubleOf<T>>(
      value, [&](double part) { return part * power(exponent / 2) * power(exponent - exponent / 2); });
}

template <class T>
__device__ T* OwnPart(const BlockGroupArray& array) {
  return reinterpret_cast<T*>(array.shared_offset == kNoIndex ? array.memory + array.bytes * BlockGroupIndex()
                                                              : SharedMemory() + array.shared_offset);
}

// A column of b, divided by 2^exponent.
template <class T>
struct ScaledColumn {
  __device__ DoubleOf<T> operator[](int32_t i) const { return TimesPowerOfTwo(data[i * stride], -exponent); }

  const T* data;
  int64_t stride;
  int exponent;
};

// out = A in, or b - A in if there is a b.
template <class T>
__device__ __noinline__ void MultiplyInBlockGroup(const IterativeSolves& p, const T* entries, const T* in,
                                                  ScaledColumn<T> b, T* out) {
  using Sum = DoubleOf<T>;
  const CompressedRows rows = p.a.pattern.by_row;
  const auto store = [&](int32_t row, Sum sum) { out[row] = Converted<T>(b.data == nullptr ? sum : b[row] + -sum); };
  auto& buffer = reinterpret_cast<SegmentBuffer<Sum>*>(SharedMemory())[threadIdx.x / kWarpSize];
  Sum* const piece_sums = OwnPart<Sum>(p.piece_sums);
  if (p.a.pattern.entries == 0) return ForOwn(rows.count, [&](int32_t row) { store(row, {}); });
  SyncBlockGroup(p.block_groups);
  for (int32_t s = RankInBlockGroup() / kWarpSize; s < rows.segments.segments; s += BlockGroupSize() / kWarpSize) {
    const Segment segment(rows, s);
    int32_t indices[kLaneSlots];
    T values[kLaneSlots];
    T factors[kLaneSlots];
#pragma unroll
    for (int e = 0; e < kLaneSlots; ++e) {
      indices[e] = __ldg(rows.indices + segment.SlotAt(e).position);
      values[e] = entries[segment.SlotAt(e).position];
    }
#pragma unroll
    for (int e = 0; e < kLaneSlots; ++e) factors[e] = in[indices[e]];
    const Sum kept = segment.Put(buffer, [&](int e) { return Converted<Sum>(values[e]) * Converted<Sum>(factors[e]); });
    segment.AddUp(
        buffer, kept, [&](int /*copy*/, int32_t row, Sum sum) { store(row, sum); },
        [&](Sum sum) { piece_sums[s] = sum; });
  }
  SyncBlockGroup(p.block_groups);
  if (rows.segments.long_rows == 0) return;
  for (int32_t which = RankInBlockGroup() / kWarpSize; which < rows.segments.long_rows;
       which += BlockGroupSize() / kWarpSize) {
    AddUpLongRow(rows, which, piece_sums, store);
  }
  SyncBlockGroup(p.block_groups);
}

// out = M^-1 in, for the block group's incomplete factors.
template <class T>
__device__ __noinline__ void SubstituteInBlockGroup(const IterativeSolves& p, const T* in, T* between, T* out) {
  ForOwn(p.a.pattern.rows, [&](int32_t i) { between[i] = out[i] = Pending<T>(); });
  const auto factors = Entries<T>::InOrder(OwnPart<T>(p.factors));
#pragma unroll 1
  for (int half = 0; half < 2; ++half) {
    SyncBlockGroup(p.block_groups);
    const SubstitutionPlan substitution = p.substitutions[half];
    SparseSubstitution<T> work{
        substitution, factors, {half == 0 ? in : between, 1, 0}, {half == 0 ? between : out, 1, 0}, 1};
    RunSchedule<T>(p.block_groups, substitution.schedule, work);
  }
  SyncBlockGroup(p.block_groups);
}

// Of this thread's rows, an entry at a time, since a solve does it only at its restarts.
template <class T>
__device__ __noinline__ krylov::RowErrors AssessOwnRows(const IterativeSolves& p, const T* entries, const T* x,
                                                        double largest_x, ScaledColumn<T> b, const T* residual) {
  const CompressedRows rows = p.a.pattern.by_row;
  const auto size = [](T value) { return Magnitude(Converted<DoubleOf<T>>(value)); };
  krylov::RowErrors errors;
  ForOwn(rows.count, [&](int32_t i) {
    krylov::RowErrors::Row row{size(residual[i]), Magnitude(b[i]), 0, 0, rows.starts[i + 1] - rows.starts[i]};
    for (int32_t entry = rows.starts[i]; entry < rows.starts[i + 1]; ++entry) {
      row.products += size(entries[entry]) * size(x[rows.indices[entry]]);
      row.norm += size(entries[entry]);
    }
    errors.Include(row, largest_x, conditioning::kEpsilon<RealOf<T>>);
  });
  return errors;
}

// The vector that holds a diagonal preconditioner's inverse, or what lies between two substitutions.
template <class T>
__device__ T* SpareVector(const IterativeSolves& p) {
  return OwnPart<T>(p.vectors) + int64_t{p.a.pattern.rows} * krylov::kVectorCount;
}

template <class T>
class KrylovSystem {
 public:
  using Scalar = DoubleOf<T>;
  using Vector = krylov::Vector;

  struct Pair {
    Scalar first, second;
  };

  __device__ KrylovSystem(const IterativeSolves& p, BlockGroup& block_group, const T* entries, ScaledColumn<T> b)
      : p_(p), block_group_(block_group), entries_(entries), vectors_(OwnPart<T>(p.vectors)), b_(b) {}

  // The column x0, or 0 if that has no data.
  __device__ void Guess(Matrix<const T> x0) {
    ForOwn(order(), [&](int32_t i) {
      At(krylov::kX)[i] = x0.data == nullptr ? T{} : Converted<T>(TimesPowerOfTwo(x0(i, 0), -b_.exponent));
    });
    at_zero_ = x0.data == nullptr;
  }

  __device__ double SquaredNormOfB() {
    Numbers<1> sum{};
    ForOwn(order(), [&](int32_t i) { sum.at[0] += RealPart(ConjugateIf(true, b_[i]) * b_[i]); });
    return block_group_.Reduce<Plus>(sum).at[0];
  }

  __device__ void Store(Matrix<T> x) const {
    ForOwn(order(), [&](int32_t i) { x(i, 0) = Returned(i); });
  }

  __device__ static Scalar Ratio(Scalar a, Scalar b) { return Divide(a, b); }
  __device__ static Scalar Product(Scalar a, Scalar b) { return a * b; }
  __device__ static double RealPart(Scalar a) { return RealPartOf(a); }
  __device__ static Scalar Real(double a) { return MakeScalar<Scalar>(a); }
  __device__ static bool IsUsable(Scalar a) { return IsFinite(a) && !IsZero(a); }

  __device__ double Residual() {
    if (at_zero_) {
      ForOwn(order(), [&](int32_t i) { At(krylov::kResidual)[i] = Converted<T>(b_[i]); });
      at_zero_ = false;
    } else {
      // What overflows or underflows when x is returned must count now.
      ForOwn(order(), [&](int32_t i) { At(krylov::kX)[i] = Converted<T>(TimesPowerOfTwo(Returned(i), -b_.exponent)); });
      MultiplyInBlockGroup(p_, entries_, At(krylov::kX), b_, At(krylov::kResidual));
    }
    return RealPart(Dot(krylov::kResidual, krylov::kResidual));
  }

  __device__ krylov::RowErrors AssessRows() {
    Numbers<2> largest{};
    ForOwn(order(), [&](int32_t i) { largest.at[0] = fmax(largest.at[0], Magnitude(Load(krylov::kX, i))); });
    const double largest_x = block_group_.Reduce<Greatest>(largest).at[0];
    const krylov::RowErrors own = AssessOwnRows(p_, entries_, At(krylov::kX), largest_x, b_, At(krylov::kResidual));
    largest = block_group_.Reduce<Greatest>(Numbers<2>{own.excess, own.strictness});
    return {largest.at[0], largest.at[1]};
  }

  __device__ void Multiply(Vector out, Vector in) { MultiplyInBlockGroup<T>(p_, entries_, At(in), {}, At(out)); }

  __device__ void Precondition(Vector out, Vector in) {
    T* const spare = At(krylov::kVectorCount);
    if (p_.substitutes) return SubstituteInBlockGroup(p_, At(in), spare, At(out));
    ForOwn(order(), [&](int32_t i) { At(out)[i] = At(in)[i] * spare[i]; });
  }

  __device__ void Copy(Vector out, Vector in) {
    ForOwn(order(), [&](int32_t i) { At(out)[i] = At(in)[i]; });
  }

  __device__ void Clear(Vector out) {
    ForOwn(order(), [&](int32_t i) { At(out)[i] = T{}; });
  }

  __device__ void AddScaled(Vector out, Vector u, Scalar alpha, Vector v) {
    ForOwn(order(), [&](int32_t i) { At(out)[i] = Converted<T>(AddProduct(Load(u, i), alpha, Load(v, i))); });
  }

  __device__ void SubtractScaled(Vector out, Vector u, Scalar alpha, Vector v) { AddScaled(out, u, -alpha, v); }

  __device__ void Step(Scalar alpha, Vector direction, Vector image) {
    ForOwn(order(), [&](int32_t i) {
      const Scalar correction = AddProduct(Load(krylov::kCorrection, i), alpha, Load(direction, i));
      const Scalar r = SubtractProduct(Load(krylov::kResidual, i), alpha, Load(image, i));
      At(krylov::kCorrection)[i] = Converted<T>(correction);
      At(krylov::kResidual)[i] = Converted<T>(r);
    });
  }

  __device__ Scalar Dot(Vector u, Vector v) {
    Scalar sum{};
    ForOwn(order(), [&](int32_t i) { sum = AddProduct(sum, ConjugateIf(true, Load(u, i)), Load(v, i)); });
    return TotalOf(sum);
  }

  __device__ Pair Dots(Vector u, Vector v, Vector w, Vector z) {
    Pair sums{};
    ForOwn(order(), [&](int32_t i) {
      sums.first = AddProduct(sums.first, ConjugateIf(true, Load(u, i)), Load(v, i));
      sums.second = AddProduct(sums.second, ConjugateIf(true, Load(w, i)), Load(z, i));
    });
    return TotalOf(sums);
  }

  __device__ bool Proceed() {
    constexpr uint32_t kIterationsBetweenLooks = 8;
    return ++iterations_ % kIterationsBetweenLooks == 0 ? block_group_.Proceed() : !block_group_.stopped();
  }

 private:
  __device__ int32_t order() const { return p_.a.pattern.rows; }
  __device__ T* At(Vector vector) const { return vectors_ + int64_t{order()} * vector; }
  __device__ Scalar Load(Vector vector, int32_t i) const { return Converted<Scalar>(At(vector)[i]); }
  __device__ T Returned(int32_t i) const { return Converted<T>(TimesPowerOfTwo(At(krylov::kX)[i], b_.exponent)); }

  template <class Sums>
  __device__ Sums TotalOf(Sums sums) {
    Numbers<sizeof(Sums) / sizeof(double)> numbers;
    memcpy(&numbers, &sums, sizeof(sums));
    numbers = block_group_.Reduce<Plus>(numbers);
    memcpy(&sums, &numbers, sizeof(sums));
    return sums;
  }

  const IterativeSolves& p_;
  BlockGroup& block_group_;
  const T* entries_;
  T* vectors_;
  ScaledColumn<T> b_;
  bool at_zero_ = false;
  uint32_t iterations_ = 0;
};

}  // namespace linalg::cuda

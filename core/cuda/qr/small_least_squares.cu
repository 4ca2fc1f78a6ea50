// least_squares in one launch, for a problem that fits shared memory. A few lanes of a warp share it, and each takes
// whole columns, so that no sum crosses lanes. Many right-hand sides are split into problems that each factor a again.
#include <cuda_pipeline_primitives.h>

#include "core/cuda/common/exponents.cuh"
#include "core/cuda/common/grid.cuh"
#include "core/cuda/qr/launchers.h"
#include "core/cuda/qr/reflection.cuh"
#include "core/cuda/tuning.h"
#include "core/ops/info.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cuda {
namespace {

// Below a problem's rows of a and b in shared memory are these, with an entry for each column.
enum Note { kExponent, kLength, kDiagonal, kProbe, kNotes };

// Longer sums go in parts, so that their rounding stays well under the tolerance for rank.
constexpr int kPlainSumTerms = 64;

// Odd, so that a column is spread over the banks.
int64_t PitchFor(int64_t columns) { return columns | 1; }

int64_t ProblemElements(const MatrixBatch& a, int64_t right_sides) {
  return (a.rows + kNotes) * PitchFor(a.cols + right_sides);
}

template <class T>
struct Source : Batch<T> {
  Source(const MatrixBatch& batch, int64_t columns)
      : Batch<T>(batch), by_rows(!RunsDownColumns(batch)), line_length(by_rows ? columns : batch.rows) {}

  bool by_rows;
  Divisor line_length;
};

template <class T>
struct Problems {
  int64_t count;  // Of problems, not of items.
  int64_t per_item;
  int right_sides;  // Of a problem; the last of an item may have fewer.
  int lanes;
  int pitch, elements;
  double tolerance;
  Source<T> a, b;
  Batch<T> x;
  Batch<int32_t> info;
};

// The whole warp makes every call together. Lanes without a problem repeat the last one, and store nothing.
template <class T>
class SmallLeastSquares {
 public:
  using R = RealOf<T>;

  __device__ SmallLeastSquares(const Problems<T>& problems, T* shared)
      : problems_(problems),
        m_(problems.a.rows),
        n_(problems.a.cols),
        lanes_(problems.lanes),
        lane_(threadIdx.x & (lanes_ - 1)),
        work_(shared + threadIdx.x / lanes_ * problems.elements) {
    const int64_t own = int64_t{blockIdx.x} * (kWarpSize / lanes_) + threadIdx.x / lanes_;
    const int64_t problem = min(own, problems.count - 1);
    exists_ = own == problem;
    t_ = problems.per_item == 1 ? problem : problem / problems.per_item;
    first_column_ = (problem - t_ * problems.per_item) * problems.right_sides;
    columns_ = n_ + min(problems.b.cols - first_column_, int64_t{problems.right_sides});
  }

  __device__ void Run() {
    StartLoading(problems_.a, 0, 0, n_, n_);
    StartLoading(problems_.b, first_column_, n_, columns_ - n_, problems_.right_sides);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
    for (int j = lane_; j < columns_; j += lanes_) ScaleColumn(j);
    for (int k = 0; k < n_; ++k) Reflect(k);
    __syncwarp();
    const int32_t info = Solve();
    if (!exists_) return;
    if (lane_ == 0 && first_column_ == 0) problems_.info[t_](0, 0) = info;
    for (int j = n_; j < columns_; ++j) {
      for (int i = lane_; i < n_; i += lanes_) {
        const int power = NormalizingPower<R>(ExponentOf(i)) - NormalizingPower<R>(ExponentOf(j));
        problems_.x[t_](i, first_column_ + j - n_) =
            info == 0 ? TimesPowerOfTwo(At(i, j) * NoteOf(kDiagonal, i), power) : NotANumber<T>();
      }
    }
  }

 private:
  __device__ T& At(int i, int j) const { return work_[i * problems_.pitch + j]; }
  __device__ T& NoteOf(Note note, int j) const { return At(m_ + note, j); }
  __device__ int ExponentOf(int j) const { return static_cast<int>(RealPartOf(NoteOf(kExponent, j))); }
  __device__ R LengthOf(int j) const { return RealPartOf(NoteOf(kLength, j)); }

  __device__ void StartLoading(const Source<T>& source, int64_t from, int to, int columns, int most_columns) const {
    const Matrix<T> matrix = source[t_].From(0, from);
#pragma unroll 4
    for (int index = lane_; index < m_ * most_columns; index += lanes_) {
      const auto [line, along] = source.line_length.Split(index);
      const int i = source.by_rows ? line : along;
      const int j = source.by_rows ? along : line;
      if (j < columns) __pipeline_memcpy_async(&At(i, to + j), &matrix(i, j), sizeof(T));
    }
  }

  __device__ void ScaleColumn(int j) const {
    int exponent = 0;
#pragma unroll 4
    for (int i = 0; i < m_; ++i) exponent = max(exponent, ExponentBits(At(i, j)));
    const R scale = NormalizingScale<R>(exponent);
    R square = 0;
    Rewrite(j, 0, [&](int /*i*/, T value) {
      value = TimesReal(value, scale);
      square += SquaredModulus(value);
      return value;
    });
    NoteOf(kExponent, j) = MakeReal<T>(exponent);
    NoteOf(kProbe, j) = MakeReal<T>(ProbeEntry(j) * sqrt(square));
    NoteOf(kLength, j) = MakeReal<T>(sqrt(square));
  }

  // Sets the column's entries from row `first` down to f(row, entry). Several are computed before any is stored, since
  // the compiler cannot tell that their loads need not wait.
  template <class F>
  __device__ void Rewrite(int j, int first, F f) const {
    constexpr int kAtOnce = 4;
    int i = first;
    for (; i + kAtOnce <= m_; i += kAtOnce) {
      T values[kAtOnce];
#pragma unroll
      for (int r = 0; r < kAtOnce; ++r) values[r] = f(i + r, At(i + r, j));
#pragma unroll
      for (int r = 0; r < kAtOnce; ++r) At(i + r, j) = values[r];
    }
#pragma unroll 1
    for (; i < m_; ++i) At(i, j) = f(i, At(i, j));
  }

  // Column k stays as it is, and R's diagonal goes to the notes. Every lane finds the reflection for itself.
  __device__ void Reflect(int k) const {
    __syncwarp();
    const int end = max(columns_, k + 2);  // With nothing to its right, one lane still has to.
    for (int j = k + 1 + lane_; j < end; j += lanes_) {
      const int other = min(j, columns_ - 1);
      R below = 0;
      T product{};
      for (int top = k + 1; top < m_; top += kPlainSumTerms) {
        R part_below = 0;
        T part_product{};
#pragma unroll 4
        for (int i = top; i < min(top + kPlainSumTerms, m_); ++i) {
          part_below += SquaredModulus(At(i, k));
          part_product = AddInnerProduct(part_product, At(i, k), At(i, other));
        }
        below += part_below;
        product = product + part_product;
      }
      const Reflection<T> reflection(At(k, k), below);
      if (j == k + 1) NoteOf(kDiagonal, k) = reflection.diagonal;
      if (j == columns_) break;
      const T share = reflection.ShareOf(AddInnerProduct(product, reflection.head, At(k, j)));
      At(k, j) = SubtractProduct(At(k, j), reflection.head, share);
      Rewrite(j, k + 1, [&](int i, T value) { return SubtractProduct(value, At(i, k), share); });
    }
  }

  // Replaces the diagonal by its reciprocals, and leaves unknowns that have yet to be multiplied by them.
  __device__ int32_t Solve() const {
    int32_t fault = INT32_MAX;
    for (int j = lane_; j < n_; j += lanes_) {
      T& diagonal = NoteOf(kDiagonal, j);
      if (IsDependent(diagonal, LengthOf(j), problems_.tolerance)) fault = min(fault, j + 1);
      if (!IsFiniteExponent<R>(ExponentOf(j))) fault = kInfoNotFinite;
      diagonal = kIsComplex<T> ? TimesReal(ConjugateIf(true, diagonal), 1 / SquaredModulus(diagonal))
                               : MakeReal<T>(1 / RealPartOf(diagonal));
    }

    const double y_square = SubstituteAdjoint();
    for (int k = n_ - 1; k > 0; --k) {
      __syncwarp();
      const T reciprocal = NoteOf(kDiagonal, k);
      const T probe = NoteOf(kProbe, k) * reciprocal;
      for (int i = lane_; i < k; i += lanes_) {
        const T entry = At(i, k);
        NoteOf(kProbe, i) = SubtractProduct(NoteOf(kProbe, i), entry, probe);
        for (int j = n_; j < columns_; ++j) At(i, j) = SubtractProduct(At(i, j), entry, At(k, j) * reciprocal);
      }
    }
    double z_square = 0;
    for (int i = lane_; i < n_; i += lanes_) {
      z_square += WideSquare(TimesReal(NoteOf(kProbe, i) * NoteOf(kDiagonal, i), LengthOf(i)));
    }
    return RankStatus(lanes_, fault, y_square, z_square, problems_.tolerance, n_);
  }

  // Turns the probe into y, and returns this lane's part of its sum of squares.
  __device__ double SubstituteAdjoint() const {
    const auto unknown = [&](int k) { return NoteOf(kProbe, k) * ConjugateIf(true, NoteOf(kDiagonal, k)); };
    for (int k = 0; k + 1 < n_; ++k) {
      __syncwarp();
      const T solved = unknown(k);
      for (int j = k + 1 + lane_; j < n_; j += lanes_) {
        NoteOf(kProbe, j) = SubtractProduct(NoteOf(kProbe, j), ConjugateIf(true, At(k, j)), solved);
      }
    }
    __syncwarp();
    double square = 0;
    for (int k = lane_; k < n_; k += lanes_) square += WideSquare(NoteOf(kProbe, k) = unknown(k));
    return square;
  }

  const Problems<T>& problems_;
  int m_, n_, lanes_, lane_;
  T* work_;
  bool exists_;
  int64_t t_, first_column_;
  int columns_;
};

template <class T>
__global__ __launch_bounds__(kWarpSize) void SmallLeastSquaresKernel(const __grid_constant__ Problems<T> problems) {
  extern __shared__ uint4 shared[];
  SmallLeastSquares<T>(problems, reinterpret_cast<T*>(shared)).Run();
}

int RightSidesOfProblem(const MatrixBatch& b) { return std::min<int64_t>(b.cols, kWarpSize); }

}  // namespace

bool FitsSmallLeastSquares(const MatrixBatch& a, const MatrixBatch& b) {
  return ProblemElements(a, RightSidesOfProblem(b)) * SizeOf(a.dtype) <= tuning::kLargestSmallLeastSquaresBytes;
}

cudaError_t LaunchSmallLeastSquares(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& b,
                                    double tolerance, const MatrixBatch& x, const MatrixBatch& info) {
  const int right_sides = RightSidesOfProblem(b);
  const int64_t per_item = b.cols == 0 ? 1 : DivideRoundingUp(b.cols, right_sides);
  const int64_t bytes = ProblemElements(a, right_sides) * SizeOf(a.dtype);
  const int lanes = tuning::LeastSquaresLanes(a.cols + right_sides, bytes);
  // Neighbouring problems start as many banks apart as they have lanes.
  const int64_t bank_cycle = 128 / SizeOf(a.dtype);
  int64_t elements = ProblemElements(a, right_sides);
  while (lanes < bank_cycle && elements % (2 * lanes) != lanes) ++elements;
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    const Problems<T> problems{count * per_item,
                               per_item,
                               right_sides,
                               lanes,
                               static_cast<int>(PitchFor(a.cols + right_sides)),
                               static_cast<int>(elements),
                               tolerance,
                               Source<T>(a, a.cols),
                               Source<T>(b, right_sides),
                               x,
                               info};
    const int per_block = kWarpSize / lanes;
    return LaunchKernel(SmallLeastSquaresKernel<T>, DivideRoundingUp(problems.count, per_block), kWarpSize,
                        per_block * elements * sizeof(T), stream, problems);
  });
}

}  // namespace linalg::cuda

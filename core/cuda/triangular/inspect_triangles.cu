// inspect_triangles. An item's result holds its TriangleEvidence until the last launch.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/triangular/launchers.h"
#include "core/ops/solvers/triangle_check.h"

namespace linalg::cuda {
namespace {

static_assert(sizeof(TriangleEvidence) == sizeof(int32_t));

// A thread pairs the entries of one row with their mirror images, for up to kPairs columns. Rows go on cyclically to
// the right of the diagonal, for half the order, so that all threads have the same work.
constexpr int64_t kPairs = 16;

}  // namespace

cudaError_t LaunchFindTriangleFaults(cudaStream_t stream, int64_t count, const MatrixBatch& a, bool hermitian,
                                     const MatrixBatch& faults) {
  RETURN_IF_CUDA_ERROR(ForEach(stream, EachItem(count), [=] __device__(int64_t t) { At<int32_t>(faults, t) = 0; }));
  const auto gather = [=] __device__<class T>(int64_t t, int64_t piece, int64_t i) {
    const Matrix<T> item = ItemOf<T>(a, t);
    const int64_t n = a.rows;
    TriangleEvidence found;
    if (!hermitian && (n == 1 || !IsZero(item(1, 0)))) return;
    if constexpr (kIsComplex<T>) {
      if (piece == 0) found.NoteDiagonal(item(i, i).re, item(i, i).im);
    }
#pragma unroll 4
    for (int64_t distance = piece * kPairs + 1; distance <= min((piece + 1) * kPairs, n / 2); ++distance) {
      const int64_t j = i + distance < n ? i + distance : i + distance - n;
      const T lower = item(max(i, j), min(i, j));
      const T upper = item(min(i, j), max(i, j));
      const auto scale = [&] { return sqrt(Magnitude(item(i, i))) * sqrt(Magnitude(item(j, j))); };
      found.NotePair(Magnitude(lower), Magnitude(upper), Magnitude(lower + -ConjugateIf(true, upper)), scale);
    }
    // Each finding is a byte of its own that is only ever set, so these need no atomics.
    TriangleEvidence& evidence = reinterpret_cast<TriangleEvidence&>(At<int32_t>(faults, t));
    if (found.lower_filled) evidence.lower_filled = true;
    if (found.upper_filled) evidence.upper_filled = true;
    if (found.differs) evidence.differs = true;
    if (found.complex_diagonal) evidence.complex_diagonal = true;
  };
  const MatrixBatch tasks{.rows = std::max<int64_t>(DivideRoundingUp(a.rows / 2, kPairs), 1), .cols = a.rows};
  RETURN_IF_CUDA_ERROR(ForEach(stream, Elements(count, tasks), a.dtype, gather));
  return ForEach(stream, EachItem(count), [=] __device__(int64_t t) {
    TriangleEvidence evidence;
    memcpy(&evidence, &At<int32_t>(faults, t), sizeof(evidence));
    At<int32_t>(faults, t) = evidence.Fault(hermitian);
  });
}

}  // namespace linalg::cuda

// inspect_triangles. An item's result holds its TriangleEvidence until the last launch.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/triangular/launchers.h"
#include "core/ops/solvers/triangle_check.h"

namespace linalg::cuda {
namespace {

static_assert(sizeof(TriangleEvidence) == sizeof(int32_t));

__device__ TriangleEvidence& EvidenceOf(const Batch<int32_t>& faults, int64_t t) {
  return reinterpret_cast<TriangleEvidence&>(faults[t](0, 0));
}

struct ClearEvidence {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const { faults[t](0, 0) = 0; }

  Batch<int32_t> faults;
};

// A thread pairs the entries of one row with their mirror images, for up to kPairs columns. Rows go on cyclically to
// the right of the diagonal, for half the order, so that all threads have the same work.
constexpr int64_t kPairs = 16;

template <class T>
struct GatherEvidence {
  __device__ void operator()(int64_t t, int64_t piece, int64_t i) const {
    const Matrix<T> item = a[t];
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
    TriangleEvidence& evidence = EvidenceOf(faults, t);
    if (found.lower_filled) evidence.lower_filled = true;
    if (found.upper_filled) evidence.upper_filled = true;
    if (found.differs) evidence.differs = true;
    if (found.complex_diagonal) evidence.complex_diagonal = true;
  }

  Batch<T> a;
  bool hermitian;
  Batch<int32_t> faults;
};

struct WriteFault {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    TriangleEvidence evidence;
    memcpy(&evidence, &faults[t](0, 0), sizeof(evidence));
    faults[t](0, 0) = evidence.Fault(hermitian);
  }

  bool hermitian;
  Batch<int32_t> faults;
};

}  // namespace

cudaError_t LaunchFindTriangleFaults(cudaStream_t stream, int64_t count, const MatrixBatch& a, bool hermitian,
                                     const MatrixBatch& faults) {
  MatrixBatch tasks;
  tasks.rows = std::max<int64_t>(DivideRoundingUp(a.rows / 2, kPairs), 1);
  tasks.cols = a.rows;
  RETURN_IF_CUDA_ERROR(ForEachIndex(stream, count, 1, ClearEvidence{faults}));
  RETURN_IF_CUDA_ERROR(WithDeviceScalar(a.dtype, [&]<class T>() {
    return ForEachElement(stream, count, tasks, GatherEvidence<T>{a, hermitian, faults});
  }));
  return ForEachIndex(stream, count, 1, WriteFault{hermitian, faults});
}

}  // namespace linalg::cuda

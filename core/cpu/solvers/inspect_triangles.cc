// inspect_triangles.
#include <cmath>

#include "core/cpu/kernels.h"
#include "core/ops/solvers/triangle_check.h"

namespace linalg::cpu {
namespace {

// Pairs are visited in squares of this side, so that the mirrored entries come from the cache.
constexpr int64_t kSide = 32;

template <class Visit>
void ForEachPair(Team& team, int64_t n, const Visit& visit) {
  for (int64_t top = 0; top < n && (top == 0 || team.Proceed(kElementCost * kSide * top)); top += kSide) {
    for (int64_t left = 0; left <= top; left += kSide) {
      for (int64_t i = top; i < std::min(top + kSide, n); ++i) {
        for (int64_t j = left; j < std::min(left + kSide, i); ++j) visit(i, j);
      }
    }
  }
}

template <class T>
Real<T> Asymmetry(const Matrix<const T>& a, int64_t i, int64_t j) {
  return Magnitude(a(i, j) - ConjugateIf(true, a(j, i)));
}

// A quick test that nearly every right input passes, with no branch in its loop.
template <class T>
bool IsPlainlyRight(Team& team, const Matrix<const T> a, bool hermitian) {
  if (!hermitian) return a.rows == 1 || a(1, 0) != T(0);
  constexpr Real<T> kTolerance = TriangleEvidence::kTolerance<Real<T>>;
  int64_t flags_item = 0;
  ForEachPair(team, a.rows,
              [&](int64_t i, int64_t j) { flags_item += Asymmetry(a, i, j) > kTolerance * Magnitude(a(i, j)); });
  for (int64_t k = 0; kIsComplex<T> && k < a.rows; ++k) {
    flags_item += std::abs(std::imag(a(k, k))) > kTolerance * std::real(a(k, k));
  }
  return flags_item == 0;
}

template <class T>
TriangleFault Inspect(Team& team, const Matrix<const T> a, bool hermitian) {
  if (IsPlainlyRight(team, a, hermitian)) return kNoTriangleFault;
  TriangleEvidence evidence;
  ForEachPair(team, a.rows, [&](int64_t i, int64_t j) {
    const auto scale = [&] { return std::sqrt(Magnitude(a(i, i))) * std::sqrt(Magnitude(a(j, j))); };
    evidence.NotePair(Magnitude(a(i, j)), Magnitude(a(j, i)), evidence.differs ? 0 : Asymmetry(a, i, j), scale);
  });
  for (int64_t k = 0; k < a.rows; ++k) evidence.NoteDiagonal<Real<T>>(std::real(a(k, k)), std::imag(a(k, k)));
  return evidence.Fault(hermitian);
}

template <class T>
void InspectTriangles(Team& team, const KernelCall& call) {
  const MatrixBatch& a = call.operands[0];
  const bool hermitian = call.attributes->At<bool>("hermitian");
  team.ForEachItem(call.count, hermitian ? PassCost(a) : 0, [&](int64_t item, Team& member) {
    *call.results[0].item<int32_t>(item) = Inspect(member, Matrix<const T>::Item(a, item), hermitian);
  });
}

const Registration kInspectTriangles("inspect_triangles", []<class T>() { return InspectTriangles<T>; });

}  // namespace
}  // namespace linalg::cpu

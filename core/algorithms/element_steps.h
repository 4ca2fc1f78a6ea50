// The small steps between the stages of composed operations, which back ends run as by_element.
//
// That call's first operand has no data: its type is the step's, and a step runs once for each of its elements. The
// other operands are a, b and c below, and the results are x and info. A result may be changed in place.
#pragma once

#include <cstdint>

#include "core/algorithms/phase.h"
#include "core/algorithms/tridiagonalize.h"
#include "core/algorithms/view.h"
#include "core/ops/info.h"

namespace linalg::algorithms {

enum class ElementStep : uint8_t {
  kIdentity,     // x = I.
  kMirror,       // x is the Hermitian matrix whose lower triangle is a's.
  kFirstFault,   // x is the first of the infos a and b that is there and is not 0, or else 0.
  kSpoil,        // x becomes NaN where the info a is not 0.
  kNormalize,    // Column j of x gets its phase.
  kDivideRows,   // x is b with row i divided by a(i), or zero if the values a put that under the cut-off.
  kCountValues,  // x is how many of the values a are above the cut-off.
  kValueRatio,   // x is the first of the values a over the last, or the reciprocal.
  kColumnNorms,  // x(j) is the 1-norm of column j of a, or the 2-norm.
  kNormProduct,  // x and info are cond's, from the column norms a and b of a matrix and its inverse, whose info is c.
};

// What a step takes of several norms.
enum class Extreme : uint8_t { kLargest, kLeast, kEuclidean };

struct ElementOptions {
  Extreme extreme = Extreme::kLargest;
  double rtol = 0;
  double atol = 0;
};

struct ElementCall {
  ElementStep step;
  ElementOptions options;
  MatrixBatch a, b, c, x, info;
};

template <class T>
struct ElementSteps : ElementCall {
  using R = RealOf<T>;

  LINALG_INLINE void operator()(int64_t t, int64_t i, int64_t j) const {
    switch (step) {
      case ElementStep::kIdentity:
        return Item<T>(x, t).Set(i, j, Make<T>(i == j ? 1 : 0));
      case ElementStep::kMirror:
        return Item<T>(x, t).Set(
            i, j, HermitianEntry([&](int64_t row, int64_t col) { return Item<T>(a, t).Get(row, col); }, i, j));
      case ElementStep::kFirstFault:
        return Item<int32_t>(x, t).Set(0, 0, InfoOf(a, t) != 0 ? InfoOf(a, t) : InfoOf(b, t));
      case ElementStep::kSpoil:
        if (InfoOf(a, t) != 0) Item<T>(x, t).Set(i, j, NotANumber<T>());
        return;
      case ElementStep::kNormalize:
        return Normalize(Item<T>(x, t), j);
      case ElementStep::kDivideRows: {
        const R value = Item<R>(a, t).Get(i);
        return Item<T>(x, t).Set(i, j, Abs(value) <= Cutoff(t) ? Make<T>(0) : Item<T>(b, t).Get(i, j) / value);
      }
      case ElementStep::kCountValues: {
        int64_t count = 0;
        for (int64_t k = 0; k < a.rows; ++k) count += Abs(Item<R>(a, t).Get(k)) > Cutoff(t) ? 1 : 0;
        return Item<int64_t>(x, t).Set(0, 0, count);
      }
      case ElementStep::kValueRatio: {
        const R largest = Item<R>(a, t).Get(0);
        if (largest == 0) return Item<R>(x, t).Set(0, 0, INFINITY);  // As in NumPy, for either norm.
        const R least = Item<R>(a, t).Get(a.rows - 1);
        return Item<R>(x, t).Set(0, 0, options.extreme == Extreme::kLargest ? largest / least : least / largest);
      }
      case ElementStep::kColumnNorms: {
        double norm = 0;
        for (int64_t k = 0; k < a.rows; ++k) {
          const double modulus = Modulus(Item<T>(a, t).Get(k, j));
          norm = options.extreme == Extreme::kEuclidean ? std::hypot(norm, modulus) : norm + modulus;
        }
        return Item<double>(x, t).Set(j, 0, norm);
      }
      case ElementStep::kNormProduct: {
        const double product = NormOf(a, t) * NormOf(b, t);
        const bool is_finite = InfoOf(c, t) >= 0;
        Item<int32_t>(info, t).Set(0, 0, is_finite ? 0 : kInfoNotFinite);
        return Item<R>(x, t).Set(0, 0,
                                 !is_finite                                         ? NAN
                                 : IsComputed(InfoOf(c, t), a.rows) && product >= 0 ? product
                                                                                    : INFINITY);
      }
    }
  }

  static LINALG_INLINE int32_t InfoOf(const MatrixBatch& infos, int64_t t) {
    return infos.present ? Item<int32_t>(infos, t).Get() : 0;
  }

  static LINALG_INLINE R Modulus(T z) { return kIsComplex<T> ? std::hypot(Re(z), Im(z)) : Abs(Re(z)); }

  // The values are sorted, so the largest modulus is at one end.
  LINALG_INLINE double Cutoff(int64_t t) const {
    const Item<R> values(a, t);
    return Max(options.rtol * Max(Abs(values.Get(0)), Abs(values.Get(a.rows - 1))), options.atol);
  }

  LINALG_INLINE double NormOf(const MatrixBatch& column_norms, int64_t t) const {
    double norm = Item<double>(column_norms, t).Get(0);
    for (int64_t k = 1; k < column_norms.rows; ++k) {
      const double next = Item<double>(column_norms, t).Get(k);
      norm = options.extreme == Extreme::kEuclidean ? std::hypot(norm, next)
             : options.extreme == Extreme::kLeast   ? Min(norm, next)
                                                    : Max(norm, next);
    }
    return norm;
  }

  LINALG_INLINE void Normalize(const Item<T>& vectors, int64_t j) const {
    R largest = kSmallestNormal<T>;
    for (int64_t i = 0; i < x.rows; ++i) largest = Max(largest, LargerPart(vectors.Get(i, j)));
    const T phase = LeadingPhase(static_cast<int>(x.rows), [&](int i) { return vectors.Get(i, j) / largest; });
    for (int64_t i = 0; i < x.rows; ++i) vectors.Set(i, j, Rephased(vectors.Get(i, j), phase));
  }
};

}  // namespace linalg::algorithms

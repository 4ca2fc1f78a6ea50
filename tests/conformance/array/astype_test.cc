// astype, from each test's dtype to every other.
#include <cmath>
#include <limits>

#include "core/tensor/error.h"
#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

// Of an integer type: its bits without the sign's, and its lowest value.
int Digits(DType dtype) {
  return WithScalar(dtype, []<class T>() { return std::numeric_limits<T>::digits; });
}
double Lowest(DType dtype) { return NameOf(dtype).starts_with("int") ? -std::ldexp(1, Digits(dtype)) : 0; }

class Astype : public Conformance {
 protected:
  static bool IsAllowed(DType to) {
    if (IsComplex(dtype())) return IsComplex(to);
    if (!IsInteger(to)) return true;
    return IsInteger(dtype()) && Lowest(to) <= Lowest(dtype()) && Digits(to) >= Digits(dtype());
  }

  // Of every size that the dtype has.
  Tensor Numbers(const Dims& shape) {
    const auto part = [&] {
      if (IsInteger(dtype())) {
        const int64_t limit = int64_t{1} << random().Between(0, std::min(Digits(dtype()) - 1, 52));
        return static_cast<double>(random().Between(Lowest(dtype()) < 0 ? -limit : 0, limit));
      }
      const int64_t reach = random().OneIn(2) ? 26 : 152;
      const double fraction = random().Uniform(DType::kFloat64, {}).values[0].real();
      return std::ldexp(fraction, static_cast<int>(random().Between(-reach, reach)));
    };
    return Tensor::Generate(dtype(), shape, [&](int64_t, int64_t, int64_t) { return Scalar{part(), part()}; });
  }

  // A vector of those that the dtype has room for.
  Tensor Held(std::vector<Scalar> values) {
    std::erase_if(values, [](Scalar x) {
      return IsInteger(dtype()) && (x.real() < Lowest(dtype()) || x.real() >= std::ldexp(1, Digits(dtype())));
    });
    return Of({std::ssize(values)}, values);
  }

  void ExpectConverts(const Tensor& a) {
    for (const DType to : kAllDTypes) {
      if (!IsAllowed(to)) continue;
      const Tensor result = Run(OperationNamed("astype"), {a}, Attributes().Set("dtype", to))[0];
      EXPECT_TRUE(Matches(result, Tensor::Of(to, a.shape, a.values)));
    }
  }
};

TEST_P(Astype, EveryKernelBriefly) {
  for (const Storage storage : kStorages) {
    Use(storage);
    ExpectConverts(Numbers({3, 33, 35}));
  }
}

TEST_P(Astype, ShapesOfAResidentOperand) {
  UseResidentOperands();
  for (const Dims& shape : {Dims{}, {0}, {7}, {3, 0, 2}, {20001}, {130, 131}, {2, 3, 4, 5}, {kPastGridLimit, 1, 1}}) {
    Use(random().Pick(kStorages));
    ExpectConverts(Numbers(shape));
  }
}

// Just beside a tie of the result's type, by less than float32 can tell: rounding to that first would make it a tie.
TEST_P(Astype, RoundsOnceWithTiesToEven) {
  const double unit = IsInteger(dtype()) ? std::ldexp(1, std::min(Digits(dtype()) - 1, 50)) : 1;
  std::vector<Scalar> values;
  for (const double half_step : {0x1p-8, 0x1p-11, 0x1p-24}) {
    for (const double tie : {1 + half_step, 1 + 3 * half_step}) {
      for (const double nudge : {-0x1p-30, 0.0, 0x1p-30}) {
        values.insert(values.end(), {(tie + nudge) * unit, -(tie + nudge) * unit});
      }
    }
  }
  ExpectConverts(Held(values));
}

TEST_P(Astype, EndsOfEachRange) {
  std::vector<Scalar> values = {0, 65504, 65519, 65520, -65520, -0x1p31, 0x1p31 - 1};
  if (IsInteger(dtype())) {
    const double end = std::ldexp(1, Digits(dtype()));
    values.insert(values.end(), {Lowest(dtype()), std::floor(std::nextafter(end, 0))});
  }
  if (!IsInteger(dtype())) {
    values.insert(values.end(), {kNan, kInf, -kInf, 1e300, -1e-300, Scalar(1, kNan), Scalar(-kInf, 2)});
    // Where each type overflows, and where it rounds to zero.
    for (const double tie : {65520.0, 0x1.ffp127, 0x1.ffffffp127, 0x1p-25, 0x1p-134, 0x1p-150}) {
      values.insert(values.end(), {tie * (1 - 0x1p-40), tie, tie * (1 + 0x1p-40)});
    }
  }
  ExpectConverts(Held(values));
}

TEST_P(Astype, RefusesWhatWouldLoseMoreThanDigits) {
  const Tensor a = Full({2}, 1);
  for (const DType to : kAllDTypes) {
    const absl::Status status = TryRun(OperationNamed("astype"), {a}, Attributes().Set("dtype", to)).status();
    EXPECT_TRUE(IsAllowed(to) ? status.ok() : HasReason(status, Reason::kUnsupportedDtype)) << status;
  }
}

INSTANTIATE_TEST_SUITE_P(, Astype, testing::ValuesIn(Targets(kAllDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

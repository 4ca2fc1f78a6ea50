#include "server/methods/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/tensor/error.h"

namespace linalg {
namespace {

template <class F>
void WithPart(DType dtype, F f) {
  WithScalar(RealDTypeOf(dtype), [&]<class T>() {
    if constexpr (!IsComplex(DTypeOf<T>())) f.template operator()<T>();
  });
}

template <class T>
bool Holds(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    return value == std::trunc(value) && value >= Limits::min() && value < std::ldexp(1, Limits::digits);
  } else {
    return !std::isfinite(value) || std::isfinite(static_cast<double>(static_cast<T>(value)));
  }
}

}  // namespace

absl::StatusOr<InlineData> DataFromValues(std::span<const double> values, DType dtype) {
  if (IsComplex(dtype) && values.size() % 2 != 0) {
    return Error(Reason::kInvalidTensor, "{} needs its values in pairs, but has {}", NameOf(dtype), values.size());
  }
  auto misfit = values.end();
  WithPart(dtype, [&]<class T>() { misfit = std::find_if_not(values.begin(), values.end(), Holds<T>); });
  if (misfit != values.end()) {
    return Error(Reason::kInvalidTensor, "values[{}] is {}, which {} cannot hold", misfit - values.begin(), *misfit,
                 NameOf(dtype));
  }
  const auto gather = [values, dtype](std::byte* destination) {
    WithPart(dtype, [&]<class T>() {
      std::transform(values.begin(), values.end(), reinterpret_cast<T*>(destination),
                     [](double value) { return static_cast<T>(value); });
    });
  };
  const auto hash = [values] {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  };
  return InlineData{std::ssize(values) * SizeOf(RealDTypeOf(dtype)), gather, hash};
}

bool SetValues(const Buffer& elements, DType dtype, v1::Tensor& tensor) {
  google::protobuf::RepeatedField<double> values;
  bool exact = true;
  WithPart(dtype, [&]<class T>() {
    values.Reserve(static_cast<int>(elements.size() / sizeof(T)));
    for (int64_t at = 0; at < elements.size(); at += sizeof(T)) {
      Loaded<T> part;
      std::memcpy(&part, elements.data() + at, sizeof part);  // A remembered reply may not be aligned.
      const auto value = static_cast<double>(static_cast<T>(part));
      if constexpr (std::is_integral_v<T> && sizeof(T) == 8)
        exact = exact && Holds<T>(value) && static_cast<T>(value) == part;
      values.AddAlreadyReserved(value);
    }
  });
  if (exact) tensor.mutable_values()->Swap(&values);
  return exact;
}

}  // namespace linalg

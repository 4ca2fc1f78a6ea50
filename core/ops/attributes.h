// An operation's arguments other than its tensors.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace linalg {

// Numbered as linalg.v1.Transpose.
enum class Transpose { kNone = 1, kTranspose, kConjugateTranspose };

// Numbered as linalg.v1.Side.
enum class Side { kLeft = 1, kRight };

// Numbered as linalg.v1.Triangle.
enum class Triangle { kLower = 1, kUpper };

// Numbered as linalg.v1.IterativeMethod.
enum class IterativeMethod { kCg = 1, kBicgstab };

// Numbered as linalg.v1.Preconditioner.
enum class Preconditioner { kNone = 1, kJacobi, kIlu0, kIc0 };

// Values by the names of their fields in the operation's request message. Enums and flags are held as integers, and
// real numbers as complex ones.
class Attributes {
 public:
  using Value = std::variant<int64_t, std::complex<double>>;
  using Entry = std::pair<std::string, Value>;

  template <class T>
  Attributes& Set(std::string_view name, T value) {
    Slot(name) = static_cast<Stored<T>>(value);
    return *this;
  }

  template <class T>
  std::optional<T> Get(std::string_view name) const {
    const auto* value = std::get_if<Stored<T>>(Find(name));
    if (value == nullptr) return std::nullopt;
    if constexpr (std::is_floating_point_v<T>) {
      return value->real();
    } else {
      return static_cast<T>(*value);
    }
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  template <class T>
  using Stored = std::conditional_t<std::is_enum_v<T> || std::is_integral_v<T>, int64_t, std::complex<double>>;

  Value& Slot(std::string_view name);
  const Value* Find(std::string_view name) const;

  std::vector<Entry> entries_;
};

}  // namespace linalg

// An operation's arguments other than its tensors: how they are declared, and their values.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tensor/dtype.h"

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

// Numbered as linalg.v1.AttributeType.
enum class AttributeType { kBool = 1, kInteger, kNumber, kComplexNumber, kDType, kChoice, kIntegers };

// A position in AttributeSpec::choices, counted from 1 as the enums above are.
enum class ChoiceNumber {};

// A string names a choice, and binding turns it into that choice's number.
using AttributeValue =
    std::variant<bool, int64_t, std::complex<double>, DType, ChoiceNumber, std::string, std::vector<int64_t>>;

// One attribute of an operation. Make it with the functions of attribute_specs.h.
struct AttributeSpec {
  std::string_view NameOf(ChoiceNumber number) const { return choices.at(static_cast<size_t>(number) - 1); }

  std::string_view name;
  AttributeType type = AttributeType::kBool;
  std::string_view doc;
  std::optional<AttributeValue> default_value;  // Without one, `doc` says what leaving the attribute out means.
  std::vector<std::string_view> choices;
  bool required = false;
};

// Values by name. A caller sets some, and Bound() checks them against an operation's declarations.
//
// Reading as the wrong type aborts, as does reading from bound attributes a name that is not declared.
class Attributes {
 public:
  using Entry = std::pair<std::string, AttributeValue>;

  template <class T>
  Attributes& Set(std::string_view name, T value) {
    Slot(name) = static_cast<Stored<T>>(std::move(value));
    return *this;
  }

  // Does nothing if there is no value.
  template <class T>
  Attributes& Set(std::string_view name, std::optional<T> value) {
    return value ? Set(name, *std::move(value)) : *this;
  }

  // A copy that has the defaults of `declared`, which must outlive it. Refuses an unknown name or choice, a value of
  // the wrong type, and the lack of a required one.
  absl::StatusOr<Attributes> Bound(std::span<const AttributeSpec> declared) const;

  // The value that was set, or else the default if there is one.
  template <class T>
  std::optional<T> Get(std::string_view name) const {
    if (Find(name) == nullptr) return std::nullopt;
    return At<T>(name);
  }

  // Of an attribute that is required or has a default. Aborts if there is no value.
  template <class T>
  T At(std::string_view name) const {
    const auto* value = std::get_if<Stored<T>>(Find(name));
    if (value == nullptr) Misread(name, "has no value of that type");
    if constexpr (std::is_floating_point_v<T>) {
      return value->real();
    } else {
      return static_cast<T>(*value);
    }
  }

  // Whether the caller set it, if only to its default.
  bool IsGiven(std::string_view name) const;

  // For code that serves several operations.
  bool IsDeclared(std::string_view name) const;

  // Those that were set.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  template <class T>
  static auto StoredAs() {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, DType> || std::is_same_v<T, AttributeValue>) {
      return T();
    } else if constexpr (std::is_enum_v<T>) {  // NOLINT(bugprone-branch-clone): the types differ.
      return ChoiceNumber();
    } else if constexpr (std::is_integral_v<T>) {
      return int64_t();
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      return std::string();
    } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      return std::vector<int64_t>();
    } else {
      return std::complex<double>();
    }
  }
  template <class T>
  using Stored = decltype(StoredAs<T>());

  [[noreturn]] static void Misread(std::string_view name, std::string_view fault);

  AttributeValue& Slot(std::string_view name);
  const AttributeValue* FindGiven(std::string_view name) const;
  const AttributeValue* Find(std::string_view name) const;

  std::vector<Entry> entries_;
  std::optional<std::span<const AttributeSpec>> declared_;  // Set once bound.
};

// Null if there is none.
const AttributeSpec* FindAttribute(std::span<const AttributeSpec> declared, std::string_view name);

absl::Status CheckDeclared(std::span<const AttributeSpec> declared, std::string_view name);

// Such as "a list of integers".
std::string_view NameOf(AttributeType type);

// Different values of one type give different texts.
std::string FormatValue(const AttributeValue& value);

}  // namespace linalg

#include "core/ops/attributes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/tensor/error.h"
#include "core/tensor/shape.h"

namespace linalg {
namespace {

AttributeType TypeOf(const AttributeValue& value) {
  constexpr std::array kTypes = {AttributeType::kBool,    AttributeType::kInteger, AttributeType::kNumber,
                                 AttributeType::kDType,   AttributeType::kChoice,  AttributeType::kChoice,
                                 AttributeType::kIntegers};
  static_assert(kTypes.size() == std::variant_size_v<AttributeValue>);
  return kTypes[value.index()];
}

absl::Status BindChoice(const AttributeSpec& spec, AttributeValue& value) {
  if (const auto* name = std::get_if<std::string>(&value)) {
    const auto found = std::find(spec.choices.begin(), spec.choices.end(), *name);
    if (found == spec.choices.end()) {
      return Error(Reason::kUnknownField, "{} must be one of {}, but is {}", spec.name, fmt::join(spec.choices, ", "),
                   Quoted(*name));
    }
    value = static_cast<ChoiceNumber>(found - spec.choices.begin() + 1);
  }
  const int number = static_cast<int>(std::get<ChoiceNumber>(value));
  if (number >= 1 && number <= std::ssize(spec.choices)) return absl::OkStatus();
  return Error(Reason::kInvalidParameter, "{} must be one of {}, but is {}", spec.name, fmt::join(spec.choices, ", "),
               number);
}

absl::Status BindValue(const AttributeSpec& spec, AttributeValue& value) {
  const AttributeType needed = spec.type == AttributeType::kComplexNumber ? AttributeType::kNumber : spec.type;
  if (const auto* integer = std::get_if<int64_t>(&value); integer != nullptr && needed == AttributeType::kNumber) {
    value = std::complex<double>(*integer);
  }
  if (TypeOf(value) != needed) {
    return Error(Reason::kInvalidParameter, "{} must be {}, but is {}", spec.name, NameOf(needed),
                 NameOf(TypeOf(value)));
  }
  if (spec.type == AttributeType::kNumber && std::get<std::complex<double>>(value).imag() != 0) {
    return Error(Reason::kInvalidParameter, "{} must be real, but has the imaginary part {}", spec.name,
                 std::get<std::complex<double>>(value).imag());
  }
  if (const auto* dtype = std::get_if<DType>(&value);
      dtype != nullptr && std::find(kAllDTypes.begin(), kAllDTypes.end(), *dtype) == kAllDTypes.end()) {
    return Error(Reason::kUnsupportedDtype, "{} must name a type, but is {}", spec.name, static_cast<int>(*dtype));
  }
  return spec.type == AttributeType::kChoice ? BindChoice(spec, value) : absl::OkStatus();
}

struct Formatter {
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t integer) const { return std::to_string(integer); }
  std::string operator()(std::complex<double> number) const {
    return number.imag() == 0 ? fmt::format("{}", number.real()) : fmt::format("{}{:+}i", number.real(), number.imag());
  }
  std::string operator()(DType dtype) const { return std::string(NameOf(dtype)); }
  std::string operator()(ChoiceNumber number) const { return std::to_string(static_cast<int>(number)); }
  std::string operator()(const std::string& choice) const { return choice; }
  std::string operator()(const std::vector<int64_t>& integers) const { return FormatDims(integers); }
};

}  // namespace

absl::StatusOr<Attributes> Attributes::Bound(std::span<const AttributeSpec> declared) const {
  Attributes bound = *this;
  bound.declared_ = declared;
  for (auto& [name, value] : bound.entries_) {
    LINALG_RETURN_IF_ERROR(CheckDeclared(declared, name));
    LINALG_RETURN_IF_ERROR(BindValue(*FindAttribute(declared, name), value));
  }
  for (const AttributeSpec& spec : declared) {
    if (spec.required && FindGiven(spec.name) == nullptr) {
      return Error(Reason::kInvalidParameter, "{} is required, but is missing", spec.name);
    }
  }
  return bound;
}

bool Attributes::IsGiven(std::string_view name) const { return Find(name) != nullptr && FindGiven(name) != nullptr; }

bool Attributes::IsDeclared(std::string_view name) const {
  if (!declared_) Misread(name, "belongs to attributes that are not bound");
  return FindAttribute(*declared_, name) != nullptr;
}

void Attributes::Misread(std::string_view name, std::string_view fault) {
  fmt::print(stderr, "linalgd: the attribute {} was read, but {}\n", name, fault);
  std::abort();
}

AttributeValue& Attributes::Slot(std::string_view name) {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found != entries_.end() ? found->second : entries_.emplace_back(name, AttributeValue()).second;
}

const AttributeValue* Attributes::FindGiven(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found != entries_.end() ? &found->second : nullptr;
}

const AttributeValue* Attributes::Find(std::string_view name) const {
  if (const AttributeValue* given = FindGiven(name); given != nullptr || !declared_) return given;
  const AttributeSpec* spec = FindAttribute(*declared_, name);
  if (spec == nullptr) Misread(name, "is not declared");
  return spec->default_value ? &*spec->default_value : nullptr;
}

const AttributeSpec* FindAttribute(std::span<const AttributeSpec> declared, std::string_view name) {
  const auto found = std::ranges::find(declared, name, &AttributeSpec::name);
  return found != declared.end() ? &*found : nullptr;
}

absl::Status CheckDeclared(std::span<const AttributeSpec> declared, std::string_view name) {
  if (FindAttribute(declared, name) != nullptr) return absl::OkStatus();
  std::string known;
  for (const AttributeSpec& spec : declared) known.append(known.empty() ? "" : ", ").append(spec.name);
  return Error(Reason::kUnknownField, "there is no attribute called {}; it has {}", Quoted(name),
               known.empty() ? "none" : known);
}

std::string_view NameOf(AttributeType type) {
  constexpr std::array<std::string_view, 7> kNames = {"a bool",  "an integer", "a number",          "a complex number",
                                                      "a dtype", "a choice",   "a list of integers"};
  return kNames.at(static_cast<size_t>(type) - 1);
}

std::string FormatValue(const AttributeValue& value) { return std::visit(Formatter(), value); }

}  // namespace linalg

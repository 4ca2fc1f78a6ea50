#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "client/cpp/generator/generator.h"
#include "core/tensor/dtype_sets.h"

namespace linalg::generator {
namespace {

constexpr std::string_view kIntroduction = R"(# Operations

<!-- Do not edit: the build's target `generate` writes this from the operation table. -->

Each can be called by name through [`Apply`](api.md#any-operation-by-name), and all but the
[operations on arrays](#operations-on-arrays) are methods of the [C++ client](cpp-client.md). The
[API](api.md#operations) gives the rules that they share, and the negative values of `info`.

| In a signature | Means |
|---|---|
| `a(m,k)` | the last axes of `a`; any before them are the batch |
| `b(n,k?)` | `b` is a vector if it has exactly one axis |
| `a(m,k)^trans` | the axes after the attribute `trans` is applied |
| `[c(m,n)]` | may be left out |
| `x` | an array with any number of axes |
| `x...` | may be given several times |
| `:bool`, `:i32`, `:i64`, `:f64` | bool, int32, int64, float64 |
| `:real`, `:complex` | the real or the complex type that is as precise as the operands |
| `:result` | the type of the result |
| `a.values`, `a.pattern` | the two parts of a sparse matrix |
)";

constexpr std::string_view kArraysIntroduction = R"(
## Operations on arrays

These take arrays with any number of axes. An attribute's default follows its name. A reduction without `axes` reduces
every axis. Real floating types include float16 and bfloat16.

| Name | Signature | Types | Attributes | |
|---|---|---|---|---|
)";

std::string DefaultOf(const AttributeSpec& spec) {
  if (!spec.default_value) return spec.required ? "required" : "";
  const auto* choice = std::get_if<ChoiceNumber>(&*spec.default_value);
  return choice != nullptr ? std::string(spec.NameOf(*choice)) : FormatValue(*spec.default_value);
}

std::string Section(const Operation& operation) {
  std::vector<std::string_view> dtypes;
  for (const DType dtype : operation.dtypes) dtypes.push_back(NameOf(dtype));
  std::string text = fmt::format("\n## {}\n\n{}\n\n- Signature: `{}`{}\n- Types: {}\n- C++: `{}`\n", operation.name,
                                 operation.doc, operation.signature.text,
                                 operation.kind == Kind::kElementwise ? ", element-wise over any number of axes" : "",
                                 fmt::join(dtypes, ", "), MethodName(operation));
  if (const Failure& failure = operation.failure; !failure.meaning.empty()) {
    text += fmt::format("- `info` k > 0: {}{}\n", failure.meaning, failure.is_answer ? ", which is no failure" : "");
  }
  if (!operation.attributes.empty()) text += "\n| Attribute | Is | Default | |\n|---|---|---|---|\n";
  for (const AttributeSpec& spec : operation.attributes) {
    const std::string type =
        spec.choices.empty() ? std::string(NameOf(spec.type)) : fmt::format("{}", fmt::join(spec.choices, ", "));
    text += fmt::format("| `{}` | {} | {} | {} |\n", spec.name, type, DefaultOf(spec), spec.doc);
  }
  return text;
}

// By the array API standard's names for whole families, and one by one for the rest.
std::string FamiliesOf(std::span<const DType> dtypes) {
  const std::pair<std::string_view, std::span<const DType>> families[] = {{"all", kAllDTypes},
                                                                          {"bool", kBoolDTypes},
                                                                          {"numeric", kNumericDTypes},
                                                                          {"real", kRealDTypes},
                                                                          {"integer", kIntegerDTypes},
                                                                          {"floating", kFloatingDTypes},
                                                                          {"real floating", kRealFloatingDTypes},
                                                                          {"complex", kComplexDTypes}};
  std::vector<DType> left(dtypes.begin(), dtypes.end());
  std::vector<std::string_view> names;
  for (const auto& family : families) {
    if (!std::ranges::all_of(family.second, [&](DType dtype) { return Contains(left, dtype); })) continue;
    names.push_back(family.first);
    std::erase_if(left, [&](DType dtype) { return Contains(family.second, dtype); });
  }
  for (const DType dtype : left) names.push_back(NameOf(dtype));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string ArrayRow(const Operation& operation) {
  std::vector<std::string> attributes;
  for (const AttributeSpec& spec : operation.attributes) {
    const std::string value = DefaultOf(spec);
    attributes.push_back(fmt::format("`{}`{}", spec.name, value.empty() ? "" : " (" + value + ")"));
  }
  return fmt::format("| `{}` | `{}` | {} | {} | {} |\n", operation.name, operation.signature.text,
                     FamiliesOf(operation.dtypes), fmt::join(attributes, ", "), operation.doc);
}

}  // namespace

std::string ReferencePage(std::span<const Operation* const> operations) {
  std::string text(kIntroduction);
  std::string arrays(kArraysIntroduction);
  for (const Operation* operation : operations) {
    if (operation->takes_arrays()) {
      arrays += ArrayRow(*operation);
    } else {
      text += Section(*operation);
    }
  }
  return text + arrays;
}

}  // namespace linalg::generator

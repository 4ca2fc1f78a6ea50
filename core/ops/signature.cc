#include "core/ops/signature.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace linalg {
namespace {

// Removes and returns what follows `separator`.
std::string_view TakeSuffix(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {};
  const std::string_view suffix = text.substr(at + 1);
  text = text.substr(0, at);
  return suffix;
}

Parameter ParseParameter(std::string_view text, Parameter::Type default_type) {
  Parameter parameter{.optional = text.starts_with('['), .type = default_type};
  if (parameter.optional) text = text.substr(1, text.size() - 2);
  parameter.repeats = text.ends_with("...");
  if (parameter.repeats) text.remove_suffix(3);
  using Type = Parameter::Type;
  static const std::map<std::string_view, Type> kTypes = {
      {"bool", Type::kBool}, {"i32", Type::kInt32},       {"i64", Type::kInt64},     {"f64", Type::kFloat64},
      {"real", Type::kReal}, {"complex", Type::kComplex}, {"result", Type::kResult}, {"pattern", Type::kPattern}};
  if (const std::string_view type = TakeSuffix(text, ':'); !type.empty()) {
    if (!kTypes.contains(type)) std::abort();
    parameter.type = kTypes.at(type);
  }
  parameter.transposed_by = TakeSuffix(text, '^');
  const std::string_view axes = TakeSuffix(text, '(');
  parameter.name = text;
  parameter.last_axis_optional = axes.ends_with("?)");
  std::copy_if(axes.begin(), axes.end(), std::back_inserter(parameter.axes), [](char c) { return c >= 'a'; });
  if ((!axes.empty() && !axes.ends_with(')')) || parameter.axes.size() > 2) std::abort();
  return parameter;
}

}  // namespace

Signature::Signature(std::string_view text) : text(text) {
  bool past_arrow = false;
  while (!text.empty()) {
    std::string_view word = text;
    text = TakeSuffix(word, ' ');
    if (word == "->") {
      past_arrow = true;
    } else if (past_arrow) {
      Parameter result = ParseParameter(word, Parameter::Type::kResult);
      result.is_report = result.name == "info" || (!results.empty() && results.back().is_report);
      results.push_back(std::move(result));
    } else {
      operands.push_back(ParseParameter(word, Parameter::Type::kCommon));
    }
  }
}

std::optional<size_t> FindParameter(const std::vector<Parameter>& parameters, std::string_view name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found != parameters.end() ? std::optional<size_t>(found - parameters.begin()) : std::nullopt;
}

}  // namespace linalg

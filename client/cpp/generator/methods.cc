#include <fmt/format.h>

#include <array>
#include <cctype>
#include <vector>

#include "client/cpp/generator/generator.h"

namespace linalg::generator {
namespace {

constexpr std::string_view kHeader =
    R"(// Methods of Program and Client. Do not edit:
// the build's target `generate` writes this from the operation table.
// clang-format off
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/ops/attributes.h"
#include "linalgd/arguments.h"
#include "linalgd/options.h"
#include "linalgd/sparse.h"

namespace linalgd {{

{}template <class Self>
class ProgramMethods {{
 public:
{} private:
  Self& self() {{ return static_cast<Self&>(*this); }}
}};

template <class Self>
class ClientMethods {{
 public:
{} private:
  const Self& self() const {{ return static_cast<const Self&>(*this); }}
}};

}}  // namespace linalgd
)";

std::string_view CppType(AttributeType type) {
  constexpr std::array<std::string_view, 7> kTypes = {
      "bool", "int64_t", "double", "std::complex<double>", "DType", "std::string", "std::vector<int64_t>"};
  return kTypes.at(static_cast<size_t>(type) - 1);
}

// Required operands and attributes are parameters, and the others are members of a struct of options.
class Wrapper {
 public:
  explicit Wrapper(const Operation& operation) : operation_(operation), name_(MethodName(operation)) {
    for (const Parameter& operand : operation.signature.operands) AddOperand(operand);
    for (const AttributeSpec& spec : operation.attributes) AddAttribute(spec);
    for (const Parameter& result : operation.signature.results) {
      if (!result.is_report) results_.push_back(result.name);
    }
  }

  std::string Structs() const {
    std::string text = options_.empty() ? "" : fmt::format("struct {}Options {{\n{}}};\n\n", name_, options_);
    if (results_.size() == 1) return text;
    return text + fmt::format("struct {}Results {{\n  Value {};\n}};\n\n", name_, fmt::join(results_, ";\n  Value "));
  }

  std::string ProgramMethod() const {
    const std::string call = fmt::format("self().Apply({}, {})", NameAndOperands(), attributes_);
    if (results_.size() == 1) return Method("Value", WithOptions(parameters_), "", fmt::format("return {}[0];", call));
    std::vector<std::string> values(results_.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = fmt::format("values[{}]", i);
    return Method(name_ + "Results", WithOptions(parameters_), "",
                  fmt::format("const auto values = {};\n    return {{{}}};", call, fmt::join(values, ", ")));
  }

  std::string ClientMethod() const {
    std::vector<std::string> parameters = parameters_;
    std::vector<std::string> outputs;
    for (const std::string_view result : results_) {
      parameters.push_back(fmt::format("Output {}_out", result));
      outputs.push_back(fmt::format("std::move({}_out)", result));
    }
    parameters = WithOptions(std::move(parameters));
    parameters.emplace_back("const CallOptions& call = {}");
    return Method("absl::StatusOr<Report>", parameters, " const",
                  fmt::format("return self().Apply({}, {{{}}}, {}, call);", NameAndOperands(), fmt::join(outputs, ", "),
                              attributes_));
  }

 private:
  void AddOperand(const Parameter& operand) {
    operands_.push_back(fmt::format("{}{}", operand.optional ? "options." : "", operand.name));
    const bool is_pattern = operand.type == Parameter::Type::kPattern;
    if (operand.optional) {
      options_ += fmt::format("  Input {};\n", operand.name);
    } else if (const size_t dot = operand.name.find('.'); dot == std::string_view::npos) {
      parameters_.push_back(fmt::format("const {}& {}", is_pattern ? "SparsePattern" : "Input", operand.name));
    } else if (is_pattern) {
      parameters_.push_back(fmt::format("const SparseMatrix& {}", operand.name.substr(0, dot)));
    }
  }

  void AddAttribute(const AttributeSpec& spec) {
    attributes_ += fmt::format(R"(.Set("{0}", {1}{0}))", spec.name, spec.required ? "" : "options.");
    if (spec.required) {
      parameters_.push_back(fmt::format("const {}& {}", CppType(spec.type), spec.name));
    } else {
      options_ += fmt::format("  // {}{}\n  std::optional<{}> {};\n", spec.doc,
                              spec.choices.empty() ? "" : fmt::format(" One of {}.", fmt::join(spec.choices, ", ")),
                              CppType(spec.type), spec.name);
    }
  }

  std::vector<std::string> WithOptions(std::vector<std::string> parameters) const {
    if (!options_.empty()) parameters.push_back(fmt::format("const {}Options& options = {{}}", name_));
    return parameters;
  }

  std::string NameAndOperands() const {
    return fmt::format(R"("{}", {{{}}})", operation_.name, fmt::join(operands_, ", "));
  }

  std::string Method(std::string_view returned, const std::vector<std::string>& parameters, std::string_view qualifier,
                     std::string_view body) const {
    return fmt::format("  // {}\n  {} {}({}){} {{\n    {}\n  }}\n\n", operation_.doc, returned, name_,
                       fmt::join(parameters, ", "), qualifier, body);
  }

  const Operation& operation_;
  std::string name_;
  std::vector<std::string> parameters_;
  std::vector<std::string> operands_;
  std::vector<std::string_view> results_;
  std::string options_;
  std::string attributes_ = "linalg::Attributes()";
};

}  // namespace

std::string MethodName(const Operation& operation) {
  std::string name;
  bool starts_word = true;
  for (const char letter : operation.name) {
    if (letter != '_') name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return name;
}

std::string MethodsHeader(std::span<const Operation* const> operations) {
  std::string structs;
  std::string program_methods;
  std::string client_methods;
  for (const Operation* operation : operations) {
    const Wrapper wrapper(*operation);
    structs += wrapper.Structs();
    program_methods += wrapper.ProgramMethod();
    client_methods += wrapper.ClientMethod();
  }
  return fmt::format(kHeader, structs, program_methods, client_methods);
}

}  // namespace linalg::generator

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <map>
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

#include "linalgd/method_types.h"
#include "linalgd/options.h"
#include "linalgd/sparse.h"

namespace linalgd {{

{}template <class Self>
class ProgramMethods {{
 public:
{} private:
  Self& self() {{ return static_cast<Self&>(*this); }}
}};

template <class Self, class Result>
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

// The structs of method_types.h that an operation has in place of generated ones.
struct OwnTypes {
  std::string_view options;
  std::string_view results;
};

OwnTypes OwnTypesOf(std::string_view operation) {
  static const std::map<std::string_view, OwnTypes> kTypes = {
      {"gemm", {"GemmOptions"}},
      {"gemv", {"GemvOptions"}},
      {"dgmm", {"DgmmOptions"}},
      {"add", {"AddOptions"}},
      {"lu_factor", {.results = "Factors"}},
      {"lu_solve", {"SolveOptions"}},
      {"solve", {"SolveOptions"}},
      {"solve_with_report", {"SolveOptions"}},
      {"slogdet", {.results = "LogDeterminant"}},
      {"swap_rows", {"SwapRowsOptions"}},
      {"cholesky", {"CholeskyOptions"}},
      {"cholesky_solve", {"CholeskyOptions"}},
      {"positive_solve", {"CholeskyOptions"}},
      {"positive_solve_with_report", {"CholeskyOptions"}},
      {"triangular_solve", {"TriangularSolveOptions"}},
      {"least_squares", {"LeastSquaresOptions"}},
      {"eigh", {"EighOptions", "Eigenpairs"}},
      {"eigvalsh", {"EighOptions"}},
      {"eig", {.results = "Eigenpairs"}},
      {"svd", {"SvdOptions"}},
      {"qr", {"QrOptions"}},
      {"pinv", {"CutoffOptions"}},
      {"matrix_rank", {"CutoffOptions"}},
      {"cond", {"CondOptions"}},
      {"sparse_gemm", {"SparseGemmOptions"}},
      {"sparse_gemv", {"SparseGemvOptions"}},
      {"sparse_triangular_solve", {"SparseTriangularSolveOptions"}},
      {"ilu0", {"IncompleteFactorOptions"}},
      {"ic0", {"IncompleteFactorOptions"}},
      {"iterative_solve", {"IterativeSolveOptions"}}};
  return kTypes.contains(operation) ? kTypes.at(operation) : OwnTypes();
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
    std::string text;
    if (!options_.empty() && own_.options.empty())
      text = fmt::format("struct {} {{\n{}}};\n\n", OptionsType(), options_);
    if (results_.size() == 1 || !own_.results.empty()) return text;
    return text + fmt::format("struct {}Results {{\n  Value {};\n}};\n\n", name_, fmt::join(results_, ";\n  Value "));
  }

  std::string ProgramMethod() const {
    std::string returned = own_.results.empty() ? name_ + "Results" : std::string(own_.results);
    std::vector<std::string> values(results_.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = fmt::format("values[{}]", i);
    if (values.size() == 1) returned = "Value";
    // A sparse operation whose result has the axis s or t gives values for its last pattern.
    if (const auto& axes = operation_.signature.results[0].axes;
        !pattern_.empty() && axes.size() == 1 && (axes[0] == 's' || axes[0] == 't')) {
      returned = "SparseMatrix";
      values.emplace(values.begin(), pattern_);
    }
    return Method(returned, WithOptions(parameters_), "",
                  fmt::format("const auto values = self().Apply({}, std::move(attributes));\n    return {}{{{}}};",
                              NameAndOperands(), returned, fmt::join(values, ", ")));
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
    return Method("Result", parameters, " const",
                  fmt::format("return self().Apply({}, {{{}}}, std::move(attributes), call);", NameAndOperands(),
                              fmt::join(outputs, ", ")));
  }

 private:
  void AddOperand(const Parameter& operand) {
    operands_.push_back(fmt::format("{}{}", operand.optional ? "options." : "", operand.name));
    const bool is_pattern = operand.type == Parameter::Type::kPattern;
    if (is_pattern) pattern_ = operand.name;
    if (operand.optional) {
      options_ += fmt::format("  Input {};\n", operand.name);
    } else if (const size_t dot = operand.name.find('.'); dot == std::string_view::npos) {
      parameters_.push_back(fmt::format("const {}& {}", is_pattern ? "SparsePattern" : "Input", operand.name));
    } else if (is_pattern) {
      parameters_.push_back(fmt::format("const SparseMatrix& {}", operand.name.substr(0, dot)));
    }
  }

  void AddAttribute(const AttributeSpec& spec) {
    if (spec.required) {
      attributes_ += fmt::format("    attributes.Set(\"{0}\", {0});\n", spec.name);
      parameters_.push_back(fmt::format("const {}& {}", CppType(spec.type), spec.name));
    } else if (spec.name != "check_triangle") {  // Leaving `triangle` out asks for that.
      attributes_ += fmt::format("    internal::SetUnlessUsual(attributes, \"{0}\", options.{0}, {1}().{0});\n",
                                 spec.name, OptionsType());
      options_ += fmt::format("  // {}{}\n  std::optional<{}> {};\n", spec.doc,
                              spec.choices.empty() ? "" : fmt::format(" One of {}.", fmt::join(spec.choices, ", ")),
                              CppType(spec.type), spec.name);
    }
  }

  std::vector<std::string> WithOptions(std::vector<std::string> parameters) const {
    if (!options_.empty()) parameters.push_back(fmt::format("const {}& options = {{}}", OptionsType()));
    return parameters;
  }

  std::string OptionsType() const { return own_.options.empty() ? name_ + "Options" : std::string(own_.options); }

  std::string NameAndOperands() const {
    return fmt::format(R"("{}", {{{}}})", operation_.name, fmt::join(operands_, ", "));
  }

  std::string Method(std::string_view returned, const std::vector<std::string>& parameters, std::string_view qualifier,
                     std::string_view body) const {
    return fmt::format("  // {}\n  {} {}({}){} {{\n    Attributes attributes;\n{}    {}\n  }}\n\n", operation_.doc,
                       returned, name_, fmt::join(parameters, ", "), qualifier, attributes_, body);
  }

  const Operation& operation_;
  std::string name_;
  const OwnTypes own_ = OwnTypesOf(operation_.name);
  std::vector<std::string> parameters_;
  std::vector<std::string> operands_;
  std::vector<std::string_view> results_;
  std::string options_;
  std::string attributes_;  // The statements that set them.
  std::string_view pattern_;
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

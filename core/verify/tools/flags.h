// The kinds of flags that linalg-bench and linalg-load share.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "absl/strings/numbers.h"
#include "core/tensor/error.h"
#include "core/verify/check.h"

namespace linalg::verify {

// Unlike CLI::Range, it refuses NaN.
inline CLI::Validator Between(double least, double most) {
  const std::string range = fmt::format("from {:.9g} to {:.9g}", least, most);
  const auto check = [=](const std::string& text) {
    double value = 0;
    const bool valid = absl::SimpleAtod(text, &value) && value >= least && value <= most;
    return valid ? "" : fmt::format("must be {}, but is {}", range, Quoted(text));
  };
  return {check, range};
}

// A flag that takes one word. `words` name the enum's values from `first` on.
template <class Enum, class Value = Enum>
void AddChoice(CLI::App& app, const std::string& flag, Value& value, const std::vector<std::string>& words, Enum first,
               const std::string& help) {
  const auto read = [&value, words, first](const std::string& word) {
    value = static_cast<Enum>(static_cast<int>(first) + (std::ranges::find(words, word) - words.begin()));
  };
  const std::optional<Enum> given = value;
  app.add_option_function<std::string>(flag, read, help)
      ->check(CLI::IsMember(words).description(""))
      ->type_name(fmt::format("{{{}}}", fmt::join(words, ",")))
      ->default_str(given ? words.at(static_cast<int>(*given) - static_cast<int>(first)) : "");
}

// Of kProductDTypes, which are the first of their enum.
inline std::vector<std::string> DTypeNames() {
  std::vector<std::string> names(kProductDTypes.size());
  std::ranges::transform(kProductDTypes, names.begin(), [](DType dtype) { return NameOf(dtype); });
  return names;
}

inline void AddOptionFlags(CLI::App& app, Options& options) {
  AddChoice(app, "--to", options.dtype, DTypeNames(), DType::kFloat32,
            "Of astype; by default the other of single and double precision");
  AddChoice(app, "--method", options.method, {kMethodNames.begin(), kMethodNames.end()}, IterativeMethod::kCg,
            "Of iterative_solve");
  AddChoice(app, "--preconditioner", options.preconditioner, {kPreconditionerNames.begin(), kPreconditionerNames.end()},
            Preconditioner::kNone, "Of iterative_solve");
}

}  // namespace linalg::verify

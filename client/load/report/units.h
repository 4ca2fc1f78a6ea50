// Numbers for people, to three digits. NaN is "-".
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>

namespace linalgd::load {

// Each unit is a thousand of the one before.
inline std::string Scaled(double value, std::initializer_list<const char*> units) {
  if (std::isnan(value)) return "-";
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return value < 999.5 ? fmt::format("{:.3g}{}", value, *unit) : fmt::format("{:.0f}{}", value, *unit);
}

// As "<0.001", "0.0123", "456" or "78.9k".
inline std::string FormatNumber(double value) {
  return value > 0 && value < 0.001 ? "<0.001" : Scaled(value, {"", "k", "M", "G"});
}

// As "85.2 us" or "1.5 s".
inline std::string FormatSeconds(double seconds) { return Scaled(seconds * 1e6, {" us", " ms", " s"}); }

}  // namespace linalgd::load

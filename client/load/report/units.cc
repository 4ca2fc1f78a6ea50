#include "client/load/report/units.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <span>
#include <string_view>

namespace linalgd::load {
namespace {

// Each unit is a thousand of the one before.
std::string Scaled(double value, std::span<const std::string_view> units) {
  if (std::isnan(value)) return "-";
  for (; value >= 999.5 && units.size() > 1; units = units.subspan(1)) value /= 1000;
  return value < 999.5 ? fmt::format("{:.3g}{}", value, units[0]) : fmt::format("{:.0f}{}", value, units[0]);
}

}  // namespace

std::string FormatNumber(double value) {
  if (value > 0 && value < 0.001) return "<0.001";
  return Scaled(value, std::array<std::string_view, 4>{"", "k", "M", "G"});
}

std::string FormatSeconds(double seconds) {
  return Scaled(seconds * 1e6, std::array<std::string_view, 3>{" us", " ms", " s"});
}

}  // namespace linalgd::load

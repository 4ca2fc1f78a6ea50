#include "core/bench/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace linalg::bench {
namespace {

struct Cell {
  std::string_view column;
  int width;  // In a table; a negative one aligns to the left.
  std::string text;
};

template <class TextOf>
std::string FormatLine(const std::vector<Cell>& cells, bool csv, const TextOf& text_of) {
  std::vector<std::string> parts;
  for (const Cell& cell : cells) {
    const std::string_view text = text_of(cell);
    if (csv) {
      parts.emplace_back(text);
    } else {
      parts.push_back(cell.width < 0 ? fmt::format("{:<{}}", text, -cell.width)
                                     : fmt::format("{:>{}}", text, cell.width));
    }
  }
  std::string line = fmt::to_string(fmt::join(parts, csv ? "," : " "));
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

// Ratios, each with its n.
using Ratios = std::vector<std::pair<double, int64_t>>;

std::string Summarize(Ratios ratios) {
  if (ratios.empty()) return "none";
  std::sort(ratios.begin(), ratios.end());
  double logarithms = 0;
  for (const auto& [ratio, n] : ratios) logarithms += std::log(ratio);
  return fmt::format("{:6.2f} ({:.2f} at n = {} to {:.2f} at n = {})", std::exp(logarithms / ratios.size()),
                     ratios.front().first, ratios.front().second, ratios.back().first, ratios.back().second);
}

}  // namespace

void Report::PrintNote(std::string_view text) const { fmt::print(options_.csv ? stderr : stdout, "{}\n", text); }

void Report::PrintRow(const Measurement& measurement) {
  const auto number = [&](double value, int decimals) {
    return options_.csv ? fmt::format("{:.6g}", value) : fmt::format("{:.{}f}", value, decimals);
  };
  const Case& spec = measurement.spec;
  const Score& own = measurement.own;
  const std::optional<Score>& vendor = measurement.vendor;
  std::vector<Cell> cells = {
      {"operation", -options_.name_width, std::string(spec.operation->name)},
      {"dtype", -10, std::string(NameOf(spec.dtype))},
      {"n", options_.sparse ? 7 : 5, fmt::to_string(spec.n)},
      {"rhs", 4, HasRightHandSides(*spec.operation) ? fmt::to_string(spec.right_hand_sides) : ""},
      {"batch", 9, fmt::to_string(spec.count)},
      {"cold_ms", 9, number(own.first_seconds * 1e3, 3)},
      {"ms", 9, number(own.seconds * 1e3, 3)},
      {"gflop_s", 8, measurement.flops ? number(*measurement.flops / own.seconds / 1e9, 1) : ""},
      {"gb_s", 7, number(measurement.least_bytes / own.seconds / 1e9, 1)},
      {"floor_share", 11, number(FloorSeconds(measurement) / own.seconds, 3)},
      {"error", 6, number(own.error, 2)},
      {"vs_lapack", 9, measurement.lapack_difference ? fmt::format("{:.1e}", *measurement.lapack_difference) : ""},
      {"check", -5,
       measurement.right()         ? "ok"
       : measurement.info_is_right ? "WRONG"
                                   : "INFO"},
      {"vendor_ms", 9, vendor ? number(vendor->seconds * 1e3, 3) : ""},
      {"speedup", 7, vendor ? number(vendor->seconds / own.seconds, 2) : ""},
      {"vendor_error", 12, vendor ? number(vendor->error, 2) : ""},
      {"vendor_call", -27, vendor ? vendor->name : ""}};
  if (options_.csv || options_.sparse) {
    cells.push_back({"pattern", -17, spec.is_sparse() ? spec.source->name : ""});
    cells.push_back({"entries", 8, spec.is_sparse() ? fmt::to_string(spec.source->entries()) : ""});
    cells.push_back({"iterations", 10, measurement.iterations ? fmt::to_string(*measurement.iterations) : ""});
  }
  cells.push_back({"variant", -1, spec.DescribeVariant()});
  if (options_.csv) {
    cells.push_back({"device", 0, options_.device});
    cells.push_back({"threads", 0, options_.threads ? fmt::to_string(*options_.threads) : ""});
  }
  if (rows_.empty()) fmt::print("{}\n", FormatLine(cells, options_.csv, [](const Cell& cell) { return cell.column; }));
  fmt::print("{}\n", FormatLine(cells, options_.csv, [](const Cell& cell) -> std::string_view { return cell.text; }));
  std::fflush(stdout);
  rows_.push_back(measurement);
}

void Report::PrintSummary() const {
  PrintNote("\ngeometric means (least to most)");
  for (auto row = rows_.begin(); row != rows_.end();) {
    const Case& first = row->spec;
    Ratios speedups;
    Ratios over_floor;
    for (; row != rows_.end() && row->spec.operation == first.operation && row->spec.dtype == first.dtype; ++row) {
      if (row->vendor) speedups.emplace_back(row->vendor->seconds / row->own.seconds, row->spec.n);
      over_floor.emplace_back(row->own.seconds / FloorSeconds(*row), row->spec.n);
    }
    PrintNote(fmt::format("{:<{}} {:<10} speed-up {:<46} time/floor {}", first.operation->name, options_.name_width,
                          NameOf(first.dtype), Summarize(speedups), Summarize(over_floor)));
  }
}

}  // namespace linalg::bench

// Prints measurements as they come, and then their means.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "core/bench/measure.h"

namespace linalg::bench {

// Ratios, each with its n.
using Ratios = std::vector<std::pair<double, int64_t>>;

inline std::string Summarize(Ratios ratios) {
  if (ratios.empty()) return "none";
  std::sort(ratios.begin(), ratios.end());
  double logarithms = 0;
  for (const auto& [ratio, n] : ratios) logarithms += std::log(ratio);
  return fmt::format("{:6.2f} ({:.2f} at n = {} to {:.2f} at n = {})", std::exp(logarithms / ratios.size()),
                     ratios.front().first, ratios.front().second, ratios.back().first, ratios.back().second);
}

struct Report {
  struct Cell {
    std::string column;
    int width;  // In a table; a negative one aligns to the left.
    std::string text;
  };

  void PrintNote(std::string_view text) const { fmt::print(csv ? stderr : stdout, "{}\n", text); }

  void PrintLine(const std::vector<Cell>& cells, std::string Cell::*part) const {
    std::string line;
    for (const Cell& cell : cells) {
      const char* const format = csv ? ",{}" : cell.width < 0 ? " {:<{}}" : " {:>{}}";
      line += fmt::format(fmt::runtime(format), cell.*part, std::abs(cell.width));
    }
    fmt::print("{}\n", line.substr(1, line.find_last_not_of(' ')));
  }

  // Flushed, so that a run that is cut short keeps its rows.
  void PrintRow(const Measurement& measurement) {
    const auto number = [&](double value, int decimals) {
      return csv ? fmt::format("{:.6g}", value) : fmt::format("{:.{}f}", value, decimals);
    };
    const Case& spec = measurement.spec;
    const Score& own = measurement.own;
    const std::optional<Score>& vendor = measurement.vendor;
    const char* const fault = measurement.info_is_right ? "WRONG" : "INFO";
    std::vector<Cell> cells = {
        {"operation", -static_cast<int>(name_width), std::string(spec.operation->name)},
        {"dtype", -10, std::string(NameOf(spec.dtype))},
        {"n", sparse ? 7 : 5, fmt::to_string(spec.n)},
        {"rhs", 4, spec.columns_axis() != 0 ? fmt::to_string(spec.right_hand_sides) : ""},
        {"batch", 9, fmt::to_string(spec.count)},
        {"cold_ms", 9, number(own.first_seconds * 1e3, 3)},
        {"ms", 9, number(own.seconds * 1e3, 3)},
        {"gflop_s", 8, measurement.flops ? number(*measurement.flops / own.seconds / 1e9, 1) : ""},
        {"gb_s", 7, number(measurement.least_bytes / own.seconds / 1e9, 1)},
        {"floor_share", 11, number(measurement.least_bytes / copy_bytes_per_second / own.seconds, 3)},
        {"error", 6, number(own.error, 2)},
        {"vs_lapack", 9, measurement.lapack_difference ? fmt::format("{:.1e}", *measurement.lapack_difference) : ""},
        {"check", -5, measurement.right() ? "ok" : fault},
        {"vendor_ms", 9, vendor ? number(vendor->seconds * 1e3, 3) : ""},
        {"speedup", 7, vendor ? number(vendor->seconds / own.seconds, 2) : ""},
        {"vendor_error", 12, vendor ? number(vendor->error, 2) : ""},
        {"vendor_call", -27, vendor ? vendor->name : ""}};
    if (csv || sparse) {
      cells.push_back({"pattern", -17, spec.is_sparse() ? spec.source->name : ""});
      cells.push_back({"entries", 8, spec.is_sparse() ? fmt::to_string(spec.source->entries()) : ""});
      cells.push_back({"iterations", 10, measurement.iterations ? fmt::to_string(*measurement.iterations) : ""});
    }
    cells.push_back({"variant", -1, spec.DescribeVariant()});
    if (csv) {
      cells.push_back({"device", 0, device});
      cells.push_back({"threads", 0, threads ? fmt::to_string(*threads) : ""});
    }
    if (rows.empty()) PrintLine(cells, &Cell::column);
    PrintLine(cells, &Cell::text);
    std::fflush(stdout);
    rows.push_back(measurement);
  }

  // For each operation and dtype.
  void PrintSummary() const {
    PrintNote("\ngeometric means (least to most)");
    for (auto row = rows.begin(); row != rows.end();) {
      const Case& first = row->spec;
      Ratios speedups;
      Ratios over_floor;
      for (; row != rows.end() && row->spec.operation == first.operation && row->spec.dtype == first.dtype; ++row) {
        if (row->vendor) speedups.emplace_back(row->vendor->seconds / row->own.seconds, row->spec.n);
        over_floor.emplace_back(row->own.seconds * copy_bytes_per_second / row->least_bytes, row->spec.n);
      }
      PrintNote(fmt::format("{:<{}} {:<10} speed-up {:<46} time/floor {}", first.operation->name, name_width,
                            NameOf(first.dtype), Summarize(speedups), Summarize(over_floor)));
    }
  }

  // Standard output then gets only the rows and their header, and all else goes to standard error.
  bool csv = false;
  // These two are columns of the CSV, so that the rows of several runs can share a file.
  std::string device;
  std::optional<int> threads;
  double copy_bytes_per_second = 0;
  bool sparse = false;                                       // Whether a table has the sparse columns. CSV always does.
  size_t name_width = std::string_view("operation").size();  // Of a table's first column.
  std::vector<Measurement> rows;
};

}  // namespace linalg::bench

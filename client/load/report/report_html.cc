#include <fmt/format.h>

#include "absl/strings/str_replace.h"
#include "client/load/report/reports.h"

namespace linalgd::load {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>linalg-load report</title>
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #59636e; --rule: #dde2e7; --band: #eef4fb;
        --good: #1a7f37; --bad: #c4232d; --p50: #0969da; --p99: #b85c00; --p999: #8250df; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181d; --ink: #e6edf3; --soft: #9ba6b1; --rule: #30373f; --band: #1d2733;
          --good: #56d364; --bad: #ff8078; --p50: #58a6ff; --p99: #f0a24a; --p999: #c9a4ff; }
}
body { max-width: 1080px; margin: 2rem auto; padding: 0 1rem; background: var(--page); color: var(--ink);
       font: 15px/1.5 system-ui, sans-serif; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.1rem; margin-top: 2rem; }
p { margin: .25rem 0; overflow-wrap: anywhere; }
.passed { color: var(--good); font-weight: 600; } .failed { color: var(--bad); font-weight: 600; }
.soft, .part { color: var(--soft); }
.wide { overflow-x: auto; margin-bottom: .75rem; }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .5rem; text-align: right; white-space: nowrap; }
tr { background: var(--page); }
th:first-child, td:first-child { text-align: left; position: sticky; left: 0; background: inherit; }
.step { border-top: 1px solid var(--rule); } .best { background: var(--band); font-weight: 600; }
svg { display: block; width: 100%; font-size: 13px; }
.phone { display: none; max-width: 440px; }
@media (max-width: 760px) { .phone { display: block; } .desk { display: none; } }
svg text { fill: var(--soft); }
svg .note { fill: var(--ink); font-size: 12px; stroke: var(--page); stroke-width: 4; paint-order: stroke; }
.grid { stroke: var(--rule); } .limit { stroke: currentColor; stroke-dasharray: none; }
polyline { fill: none; stroke: currentColor; stroke-width: 2; } circle { fill: currentColor; }
.p50 { color: var(--p50); } .p99 { color: var(--p99); stroke-dasharray: 7 4; }
.p999 { color: var(--p999); stroke-dasharray: 2 4; }
</style>
<h1>linalg-load report</h1>
)";

std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Paragraphs(std::string_view style, const std::vector<std::string>& lines) {
  std::string html;
  for (const std::string& line : lines) html += fmt::format("<p class=\"{}\">{}</p>\n", style, Escaped(line));
  return html;
}

std::string Table(const Results& results) {
  const std::vector<std::vector<std::string>> table = TableOf(results);
  std::string html = "<div class=\"wide\"><table>\n<tr>";
  for (const std::string& heading : table[0]) html += fmt::format("<th>{}</th>", Escaped(heading));
  html += "</tr>\n";
  for (size_t row = 1, step = 0; row < table.size(); ++row) {
    const char* style = "part";
    if (!table[row][0].empty()) style = step++ == results.best_step ? "step best" : "step";
    html += fmt::format("<tr class=\"{}\">", style);
    for (const std::string& cell : table[row]) html += fmt::format("<td>{}</td>", Escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string Outcome(const Results& results) {
  if (!results.failures.empty()) return Paragraphs("failed", results.failures);
  const bool judged = !results.scenario || std::ranges::any_of(results.verdicts, &Verdict::judged);
  return judged ? Paragraphs("passed", {"Passed."}) : Paragraphs("soft", {"Nothing was judged."});
}

}  // namespace

std::string HtmlReport(const Results& results) {
  std::string html = std::string(kHead) + Paragraphs("soft", Preamble(results)) + "<h2>Verdict</h2>\n";
  html += Outcome(results);
  if (results.steps.empty() && results.verdicts.empty()) return html + "</html>\n";
  html += Paragraphs("finding", Findings(results));
  if (const std::string chart = LatencyChart(results, 960); !chart.empty()) {
    // Scaled down to a phone, the first could not be read.
    html += fmt::format(
        "<h2>Latency against throughput</h2>\n<div class=\"desk\">{}</div>\n<div class=\"phone\">{}</div>\n", chart,
        LatencyChart(results, 350));
  }
  html += "<h2>Steps</h2>\n" + Table(results);
  return html +
         Paragraphs("soft",
                    {std::string(results.scenario ? "" : "The best step is shaded. ") +
                     "Queue, copy and compute are the daemon's times for a mean call, summed over its chunks."}) +
         "</html>\n";
}

}  // namespace linalgd::load

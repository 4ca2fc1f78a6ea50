// linalg-bench: a back end's kernels beside the vendor's, on the same random data, resident in the back end's memory.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <optional>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/backend/backend_loader.h"
#include "core/bench/report.h"
#include "core/verify/tools/flags.h"

namespace linalg::bench {
namespace {

using verify::AddChoice;
using verify::Between;

constexpr int64_t kLargestSize = 1 << 16;
constexpr int kWrongResult = 1;
constexpr int kCouldNotRun = 2;

struct Options {
  bool on_gpu() const { return device == "gpu"; }
  int64_t default_bytes() const { return int64_t{on_gpu() ? 1024 : 64} << 20; }

  std::vector<std::string> operations = {"solve"};
  std::string device = "cpu";
  std::vector<std::string> dtypes = {"float32", "float64"};
  std::vector<std::string> sizes = {"4", "8", "16", "32"};
  std::vector<std::string> patterns = {"grid2d:16"};
  std::vector<int64_t> right_hand_sides = {1};
  Case shared;        // What all cases have in common.
  int64_t bytes = 0;  // 0 follows the device.
  int64_t batch = 0;  // 0 follows the bytes.
  int threads = 1;
  std::optional<int> vendor_threads;
  Effort effort;  // Without its limits.
  std::optional<double> time_limit_ms;
  std::optional<double> loop_limit_ms;
  uint64_t seed = std::random_device()();
  bool no_vendor = false;
  bool csv = false;
};

std::vector<int64_t> ExpandSizes(const std::vector<std::string>& ranges) {
  std::vector<int64_t> sizes;
  for (const std::string& range : ranges) {
    std::vector<int64_t> numbers;
    bool valid = true;
    for (const auto part : absl::StrSplit(range, ':')) {
      int64_t& number = numbers.emplace_back();
      valid = valid && absl::SimpleAtoi(part, &number) && number >= 1 && number <= kLargestSize;
    }
    if (numbers.size() == 1) numbers.push_back(numbers[0]);
    if (numbers.size() == 2) numbers.push_back(1);
    if (!valid || numbers.size() != 3 || numbers[1] < numbers[0]) {
      Throw("--sizes takes N, FIRST:LAST or FIRST:LAST:STEP, rising and from 1 to {}, but got {}", kLargestSize,
            Quoted(range));
    }
    for (int64_t n = numbers[0]; n <= numbers[1]; n += numbers[2]) sizes.push_back(n);
  }
  return sizes;
}

// All are checked before the first is measured.
std::vector<Case> ListCases(const Options& options) {
  std::vector<Case> matrices;
  for (const int64_t n : ExpandSizes(options.sizes)) matrices.emplace_back(options.shared).n = n;
  for (const std::string& pattern : options.patterns) {
    Case& matrix = matrices.emplace_back(options.shared);
    matrix.source = MakeSparseSource(pattern);
    matrix.n = matrix.source->n();
  }
  const int64_t bytes = options.bytes > 0 ? options.bytes : options.default_bytes();
  std::vector<Case> cases;
  for (const std::string& name : options.operations) {
    const Operation* operation = FindOperation(name);
    for (const std::string& dtype : options.dtypes) {
      for (const int64_t k : Case{operation}.columns_axis() != 0 ? options.right_hand_sides : std::vector<int64_t>{1}) {
        for (Case spec : matrices) {
          if (spec.is_sparse() != operation->signature.is_sparse()) continue;
          spec.operation = operation;
          spec.dtype = *std::ranges::find(kProductDTypes, dtype, [](DType each) { return NameOf(each); });
          spec.right_hand_sides = k;
          spec.count = options.batch > 0 ? options.batch : spec.ItemsIn(bytes);
          cases.emplace_back(spec).Bound();
        }
      }
    }
  }
  return cases;
}

std::string ProcessorName() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

Machine OpenMachine(const Options& options) {
#ifdef LINALGD_CUDA
  if (options.on_gpu()) return Machine(LoadBackend("cuda", {.threads = options.threads}).value(), FillOnDevice);
#endif
  if (options.on_gpu()) Throw("this program was built without CUDA");
  return Machine(LoadBackend("cpu", {.threads = options.threads}).value());
}

absl::StatusOr<std::unique_ptr<Vendor>> LoadVendor(const Options& options) try {
  if (options.no_vendor) Throw("--no-vendor was given");
#ifdef LINALGD_CUDA
  if (options.on_gpu()) return LoadNvidia();
#endif
  return LoadOpenBlas(options.vendor_threads.value_or(options.threads));
} catch (const StatusError& error) {
  return error.status();
}

// Gives the number of rows in which our result is wrong.
int64_t Run(const Options& options) {
  const std::vector<Case> cases = ListCases(options);
  Machine machine = OpenMachine(options);
  const absl::StatusOr<std::unique_ptr<Vendor>> vendor = LoadVendor(options);
  const double copy_rate = MeasureCopyRate(machine, options.default_bytes());
  Effort effort = options.effort;
  effort.hot_seconds = options.time_limit_ms.value_or(options.on_gpu() ? 20 : 2000) / 1e3;
  if (options.loop_limit_ms) effort.loop_seconds = *options.loop_limit_ms / 1e3;

  Report report{.csv = options.csv,
                .device = options.device,
                .threads = options.on_gpu() ? std::nullopt : std::optional(options.threads),
                .copy_bytes_per_second = copy_rate,
                .sparse = std::ranges::any_of(cases, &Case::is_sparse)};
  for (const std::string& name : options.operations) report.name_width = std::max(report.name_width, name.size());
  report.PrintNote(fmt::format("host:     {}\nback end: {}", ProcessorName(), machine.info().description));
  report.PrintNote("vendor:   " +
                   (vendor.ok() ? (*vendor)->description : "none: " + std::string(vendor.status().message())));
  report.PrintNote(fmt::format("floor:    {:.1f} GB/s, read and written by a copy of {}", copy_rate / 1e9,
                               FormatBytes(options.default_bytes())));
  report.PrintNote(fmt::format("runs:     {} cold, then the median of up to {} hot; seed {}\n", effort.cold_runs,
                               effort.hot_runs, options.seed));

  for (size_t i = 0; i < cases.size(); ++i) {
    const Case& spec = cases[i];
    try {
      report.PrintRow(
          Measure(machine, vendor.ok() ? vendor->get() : nullptr, spec, effort, verify::RandomBits(options.seed, i)));
    } catch (const StatusError& error) {
      Throw("{} of {} at n = {}: {}", spec.operation->name, NameOf(spec.dtype), spec.n, MessageOf(error));
    }
    if (std::ferror(stdout) != 0) Throw("the rows cannot be written to standard output");
    if (const auto& baseline = report.rows.back().vendor; baseline && !(baseline->error < spec.check().limit)) {
      fmt::print(stderr, "linalg-bench: the result of {} is past the limit at n = {}\n", baseline->name, spec.n);
    }
  }
  report.PrintSummary();
  return std::ranges::count(report.rows, false, &Measurement::right);
}

void AddVariantFlags(CLI::App& app, Case& spec) {
  verify::Options& options = spec.options;
  AddChoice(app, "--layout", spec.layout, {"row", "column"}, Layout::kRowMajor, "Of our operands and results");
  app.add_option("--ld", spec.leading_dimension, "Leading dimension of our n x n operands; 0 is n")
      ->check(Between(0, 16 * kLargestSize));
  AddChoice(app, "--trans", options.trans, {"N", "T", "C"}, Transpose::kNone,
            "Of the first operand of products and solves");
  AddChoice(app, "--trans-b", options.trans_b, {"N", "T", "C"}, Transpose::kNone, "Of gemm's second operand");
  AddChoice(app, "--side", options.side, {"left", "right"}, Side::kLeft, "Of dgmm's diagonal");
  const auto set_beta = [&options](double beta) { options.beta = beta; };
  app.add_option_function<double>("--beta", set_beta, "Of products; any but 0 adds a third operand")
      ->check(Between(-1000, 1000))
      ->default_str("0");
  AddChoice(app, "--precision", options.precision, {"full", "tf32", "refined"}, Precision::kFull,
            "tf32 is for gemm, and refined for solve");
  AddChoice(app, "--triangle", options.triangle, {"lower", "upper"}, Triangle::kLower,
            "That Cholesky, triangular_solve and eigh read");
  app.add_flag("--unit-diagonal", options.unit_diagonal, "Of triangular_solve");
  app.add_option("--rows", spec.rows, "Of least_squares, the SVD, QR and pinv; 0 is 2 n for the first, and otherwise n")
      ->check(Between(0, 256 * kLargestSize));
  app.add_option("--full-matrices", options.full_matrices, "Of svd: true or false");
  AddChoice(app, "--mode", options.mode, {"reduced", "complete", "r"}, QrMode::kReduced, "Of qr");
  app.add_option("--lower", options.lower, "Diagonals of solve_banded below the main one")
      ->check(Between(0, kLargestSize));
  app.add_option("--upper", options.upper, "Those above it")->check(Between(0, kLargestSize));
  AddOptionFlags(app, options);
  app.add_option("--rtol", options.rtol, "Of iterative_solve; by default 1e-8, or 1e-5 in single precision")
      ->check(Between(1e-16, 1));
}

void AddFlags(CLI::App& app, Options& options) {
  app.option_defaults()->always_capture_default();
  std::vector<std::string> names;
  for (const Operation* operation : MeasuredOperations()) names.emplace_back(operation->name);
  app.add_option("--operation", options.operations, "What to measure")->delimiter(',')->check(CLI::IsMember(names));
  app.add_option("--device", options.device, "Where")->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--dtype", options.dtypes, "Element types")
      ->delimiter(',')
      ->check(CLI::IsMember(verify::DTypeNames()));
  app.add_option("--sizes", options.sizes, "Sizes n of dense matrices, as 3,8:32,40:256:8")->delimiter(',');
  app.add_option("--pattern", options.patterns, fmt::format("Of sparse matrices, each {}", kPatternForms))
      ->delimiter(',');
  app.add_option("--rhs", options.right_hand_sides, "Numbers of right-hand sides")
      ->delimiter(',')
      ->check(Between(1, 16 * kLargestSize));
  AddVariantFlags(app, options.shared);
  CLI::Option* bytes = app.add_option("--bytes", options.bytes,
                                      "Of one batch's operands, as 256MiB; 0 is 1GiB on a GPU and 64MiB on the CPU.\n"
                                      "The batch is smaller where its results would pass 8 times that, as kron's can");
  bytes->transform(CLI::AsSizeValue(/*kb_is_1000=*/true))->check(Between(0, 1e15));
  app.add_option("--batch", options.batch, "Items in a batch")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 40))
      ->default_str("")
      ->excludes(bytes);
  app.add_option("--threads", options.threads, "Of our CPU kernels")->check(CLI::Range(1, 1024));
  app.add_option("--vendor-threads", options.vendor_threads, "Of OpenBLAS; by default as --threads")
      ->check(CLI::Range(1, 1024));
  app.add_option("--cold", options.effort.cold_runs, "Runs before the hot ones")->check(CLI::Range(0, 100000));
  app.add_option("--repeats", options.effort.hot_runs, "The most hot runs for each row")->check(CLI::Range(1, 100000));
  app.add_option("--time-limit", options.time_limit_ms,
                 "Milliseconds of hot runs after which a call gets no more; by default 20 on a GPU and 2000 on the CPU")
      ->check(Between(0, 1e9));
  app.add_option("--loop-limit", options.loop_limit_ms,
                 "Time a vendor's loop on the items that take this many milliseconds, and scale it to the batch.\n"
                 "Every baseline of a decomposition is timed so, by default for half of --time-limit")
      ->check(Between(0, 1e9));
  app.add_option("--seed", options.seed, "Of the random operands")->default_str("random");
  app.add_flag("--no-vendor", options.no_vendor, "Run only our kernels, as under a profiler");
  app.add_flag("--csv", options.csv, "Print the rows as CSV, and all else to standard error");
}

}  // namespace
}  // namespace linalg::bench

int main(int argc, char** argv) try {
  CLI::App app("Times linalgd's kernels beside the vendor's. Exits with 1 for a wrong result, or 2 if it cannot run.");
  linalg::bench::Options options;
  linalg::bench::AddFlags(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : linalg::bench::kCouldNotRun;
  }
  const int64_t wrong_rows = linalg::bench::Run(options);
  if (wrong_rows == 0) return 0;
  fmt::print(stderr, "linalg-bench: our result is wrong in {} of the rows\n", wrong_rows);
  return linalg::bench::kWrongResult;
} catch (const linalg::StatusError& error) {
  std::fprintf(stderr, "linalg-bench: %s\n", linalg::MessageOf(error).c_str());
  return linalg::bench::kCouldNotRun;
} catch (const std::exception& error) {
  std::fprintf(stderr, "linalg-bench: %s\n", error.what());
  return linalg::bench::kCouldNotRun;
}

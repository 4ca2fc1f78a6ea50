// linalg-bench: a back end's kernels beside the vendor's, on the same random data, resident in the back end's memory.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/backend/backend_loader.h"
#include "core/bench/report.h"
#include "core/ops/registry.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

constexpr int64_t kLargestSize = 1 << 16;
constexpr int kWrongResult = 1;
constexpr int kCouldNotRun = 2;

struct Options {
  bool on_gpu() const { return device == "gpu"; }
  int64_t default_bytes() const { return int64_t{on_gpu() ? 1024 : 64} << 20; }
  Effort effort() const {
    return {cold_runs, hot_runs, time_limit_ms.value_or(on_gpu() ? 20 : 2000) / 1e3,
            loop_limit_ms ? std::optional(*loop_limit_ms / 1e3) : std::nullopt};
  }

  std::vector<std::string> operations = {"solve"};
  std::string device = "cpu";
  std::vector<std::string> dtypes = {"float32", "float64"};
  std::vector<std::string> sizes = {"4", "8", "16", "32"};
  std::vector<std::string> patterns = {"grid2d:16"};
  std::vector<int64_t> right_hand_sides = {1};
  Variant variant;
  int64_t bytes = 0;  // 0 follows the device.
  int64_t batch = 0;  // 0 follows the bytes.
  int threads = 1;
  std::optional<int> vendor_threads;
  int cold_runs = 1;
  int hot_runs = 7;
  std::optional<double> time_limit_ms;
  std::optional<double> loop_limit_ms;
  uint64_t seed = std::random_device()();
  bool no_vendor = false;
  bool csv = false;
};

std::map<std::string, DType> DTypesByName() {
  std::map<std::string, DType> dtypes;
  for (const DType dtype : kProductDTypes) dtypes.emplace(NameOf(dtype), dtype);
  return dtypes;
}

std::vector<std::string> OperationNames() {
  std::vector<std::string> names;
  for (const Operation* operation : MeasuredOperations()) names.emplace_back(operation->name);
  return names;
}

absl::StatusOr<std::vector<int64_t>> ExpandSizes(const std::vector<std::string>& ranges) {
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
      return Error(Reason::kInvalidParameter,
                   "--sizes takes N, FIRST:LAST or FIRST:LAST:STEP, rising and from 1 to {}, but got {}", kLargestSize,
                   Quoted(range));
    }
    for (int64_t n = numbers[0]; n <= numbers[1]; n += numbers[2]) sizes.push_back(n);
  }
  return sizes;
}

bool IsSparse(const std::string& operation) { return FindOperation(operation)->signature.is_sparse(); }

// Cases that have only their matrices set.
absl::StatusOr<std::vector<Case>> ListMatrices(const Options& options) {
  LINALG_ASSIGN_OR_RETURN(const std::vector<int64_t> sizes, ExpandSizes(options.sizes));
  std::vector<Case> matrices;
  matrices.reserve(sizes.size() + options.patterns.size());
  for (const int64_t n : sizes) matrices.push_back({.n = n});
  for (const std::string& pattern : options.patterns) {
    LINALG_ASSIGN_OR_RETURN(const std::shared_ptr<const SparseSource> source, MakeSparseSource(pattern));
    matrices.push_back({.n = source->n(), .source = source});
  }
  return matrices;
}

// All are checked before the first is measured.
absl::StatusOr<std::vector<Case>> ListCases(const Options& options) {
  LINALG_ASSIGN_OR_RETURN(const std::vector<Case> matrices, ListMatrices(options));
  const int64_t bytes = options.bytes > 0 ? options.bytes : options.default_bytes();
  std::vector<Case> cases;
  for (const std::string& name : options.operations) {
    const Operation* operation = FindOperation(name);
    for (const std::string& dtype : options.dtypes) {
      for (const int64_t columns : HasRightHandSides(*operation) ? options.right_hand_sides : std::vector<int64_t>{1}) {
        for (const Case& matrix : matrices) {
          if (matrix.is_sparse() != IsSparse(name)) continue;
          Case spec{operation,     DTypesByName().at(dtype), matrix.n,     columns,
                    options.batch, options.variant,          matrix.source};
          if (options.batch == 0) spec.count = spec.ItemsIn(bytes);
          LINALG_RETURN_IF_ERROR(BindCase(spec).status());
          cases.push_back(spec);
        }
      }
    }
  }
  return cases;
}

int LongestName(const std::vector<std::string>& operations) {
  size_t longest = std::string_view("operation").size();
  for (const std::string& name : operations) longest = std::max(longest, name.size());
  return static_cast<int>(longest);
}

std::string ProcessorName() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

absl::StatusOr<Machine> OpenMachine(const Options& options) {
  Filler filler = FillOnHost;
#ifdef LINALGD_CUDA
  if (options.on_gpu()) filler = FillOnDevice;
#else
  if (options.on_gpu()) return Error(Reason::kNoGpu, "this program was built without CUDA");
#endif
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend,
                          LoadBackend(options.on_gpu() ? "cuda" : "cpu", {.threads = options.threads}));
  return Machine::Create(std::move(backend), std::move(filler));
}

absl::StatusOr<std::unique_ptr<Vendor>> LoadVendor(const Options& options) {
  if (options.no_vendor) return Error(Reason::kCancelled, "--no-vendor was given");
#ifdef LINALGD_CUDA
  if (options.on_gpu()) return LoadNvidia();
#endif
  return LoadOpenBlas(options.vendor_threads.value_or(options.threads));
}

// Gives the number of rows in which our result is wrong.
absl::StatusOr<int> Run(const Options& options) {
  LINALG_ASSIGN_OR_RETURN(const std::vector<Case> cases, ListCases(options));
  LINALG_ASSIGN_OR_RETURN(Machine machine, OpenMachine(options));
  const absl::StatusOr<std::unique_ptr<Vendor>> vendor = LoadVendor(options);
  LINALG_ASSIGN_OR_RETURN(const double copy_rate, MeasureCopyRate(machine, options.default_bytes()));
  const Effort effort = options.effort();

  Report report({.csv = options.csv,
                 .device = options.device,
                 .threads = options.on_gpu() ? std::nullopt : std::optional(options.threads),
                 .copy_bytes_per_second = copy_rate,
                 .sparse = std::any_of(options.operations.begin(), options.operations.end(), IsSparse),
                 .name_width = LongestName(options.operations)});
  report.PrintNote(fmt::format("host:     {}\nback end: {}", ProcessorName(), machine.info().description));
  report.PrintNote("vendor:   " +
                   (vendor.ok() ? (*vendor)->description() : "none: " + std::string(vendor.status().message())));
  report.PrintNote(fmt::format("floor:    {:.1f} GB/s, read and written by a copy of {}", copy_rate / 1e9,
                               FormatBytes(options.default_bytes())));
  report.PrintNote(fmt::format("runs:     {} cold, then the median of up to {} hot; seed {}\n", effort.cold_runs,
                               effort.hot_runs, options.seed));

  int wrong_rows = 0;
  for (size_t i = 0; i < cases.size(); ++i) {
    const Case& spec = cases[i];
    const absl::StatusOr<Measurement> measurement =
        Measure(machine, vendor.ok() ? vendor->get() : nullptr, spec, effort, verify::RandomBits(options.seed, i));
    if (!measurement.ok()) {
      return WithContext(measurement.status(),
                         fmt::format("{} of {} at n = {}", spec.operation->name, NameOf(spec.dtype), spec.n));
    }
    report.PrintRow(*measurement);
    if (std::ferror(stdout) != 0) return Error(Reason::kInternal, "the rows cannot be written to standard output");
    if (const std::optional<Score>& baseline = measurement->vendor;
        baseline && !(baseline->error < measurement->error_limit)) {
      fmt::print(stderr, "linalg-bench: the result of {} is past the limit at n = {}\n", baseline->name, spec.n);
    }
    if (!measurement->right()) ++wrong_rows;
  }
  report.PrintSummary();
  return wrong_rows;
}

// CLI::Range lets NaN through.
CLI::Validator Between(double least, double most) {
  const std::string range = fmt::format("from {} to {}", least, most);
  const auto check = [=](const std::string& text) {
    double value = 0;
    const bool valid = absl::SimpleAtod(text, &value) && value >= least && value <= most;
    return valid ? "" : fmt::format("must be {}, but is {}", range, Quoted(text));
  };
  return {check, range};
}

// A flag that takes one of some words. The first is what `value` starts as.
template <class Enum>
void AddChoice(CLI::App& app, const std::string& flag, Enum& value, const std::string& help,
               const std::vector<std::pair<std::string, Enum>>& choices) {
  const auto choose = [&value, choices](const std::string& word) {
    value =
        std::find_if(choices.begin(), choices.end(), [&](const auto& choice) { return choice.first == word; })->second;
  };
  app.add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(choices))
      ->default_str(choices[0].first);
}

void AddVariantFlags(CLI::App& app, Variant& variant) {
  const std::vector<std::pair<std::string, Transpose>> transposes = {
      {"N", Transpose::kNone}, {"T", Transpose::kTranspose}, {"C", Transpose::kConjugateTranspose}};
  AddChoice<Layout>(app, "--layout", variant.layout, "Of our operands and results",
                    {{"row", Layout::kRowMajor}, {"column", Layout::kColumnMajor}});
  app.add_option("--ld", variant.leading_dimension, "Leading dimension of our n x n operands; 0 is n")
      ->check(CLI::Range(int64_t{0}, 16 * kLargestSize));
  AddChoice(app, "--trans", variant.trans, "Of the first operand of products and solves", transposes);
  AddChoice(app, "--trans-b", variant.trans_b, "Of gemm's second operand", transposes);
  AddChoice<Side>(app, "--side", variant.side, "Of dgmm's diagonal", {{"right", Side::kRight}, {"left", Side::kLeft}});
  app.add_option("--beta", variant.beta, "Of products; any but 0 adds a third operand")->check(Between(-1000, 1000));
  AddChoice<Precision>(app, "--precision", variant.precision, "tf32 is for gemm, and refined for solve",
                       {{"full", Precision::kFull}, {"tf32", Precision::kTf32}, {"refined", Precision::kRefined}});
  AddChoice<Triangle>(app, "--triangle", variant.triangle, "That Cholesky and triangular_solve read",
                      {{"lower", Triangle::kLower}, {"upper", Triangle::kUpper}});
  app.add_flag("--unit-diagonal", variant.unit_diagonal, "Of triangular_solve");
  app.add_option("--rows", variant.rows, "Of least_squares; 0 is 2 n")
      ->check(CLI::Range(int64_t{0}, 256 * kLargestSize));
  const auto convert_to = [&variant](const std::string& name) { variant.result_dtype = DTypesByName().at(name); };
  app.add_option_function<std::string>("--to", convert_to,
                                       "Of astype; by default the other of single and double precision")
      ->check(CLI::IsMember(DTypesByName()));
  AddChoice<IterativeMethod>(app, "--method", variant.method, "Of iterative_solve",
                             {{"bicgstab", IterativeMethod::kBicgstab}, {"cg", IterativeMethod::kCg}});
  AddChoice<Preconditioner>(app, "--preconditioner", variant.preconditioner, "Of iterative_solve",
                            {{"jacobi", Preconditioner::kJacobi},
                             {"none", Preconditioner::kNone},
                             {"ilu0", Preconditioner::kIlu0},
                             {"ic0", Preconditioner::kIc0}});
  app.add_option("--rtol", variant.rtol, "Of iterative_solve; by default 1e-8, or 1e-5 in single precision")
      ->check(Between(1e-16, 1));
}

void AddFlags(CLI::App& app, Options& options) {
  app.option_defaults()->always_capture_default();
  app.add_option("--operation", options.operations, "What to measure")
      ->delimiter(',')
      ->check(CLI::IsMember(OperationNames()));
  app.add_option("--device", options.device, "Where")->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--dtype", options.dtypes, "Element types")->delimiter(',')->check(CLI::IsMember(DTypesByName()));
  app.add_option("--sizes", options.sizes, "Sizes n of dense matrices, as 3,8:32,40:256:8")->delimiter(',');
  app.add_option("--pattern", options.patterns, fmt::format("Of sparse matrices, each {}", kPatternForms))
      ->delimiter(',');
  app.add_option("--rhs", options.right_hand_sides, "Numbers of right-hand sides")
      ->delimiter(',')
      ->check(CLI::Range(int64_t{1}, 16 * kLargestSize));
  AddVariantFlags(app, options.variant);
  CLI::Option* bytes = app.add_option("--bytes", options.bytes,
                                      "Of one batch's operands, as 256MiB; 0 is 1GiB on a GPU and 64MiB on the CPU")
                           ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true))
                           ->check(Between(0, 1e15));
  app.add_option("--batch", options.batch, "Items in a batch")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 40))
      ->default_str("")
      ->excludes(bytes);
  app.add_option("--threads", options.threads, "Of our CPU kernels")->check(CLI::Range(1, 1024));
  app.add_option("--vendor-threads", options.vendor_threads, "Of OpenBLAS; by default as --threads")
      ->check(CLI::Range(1, 1024));
  app.add_option("--cold", options.cold_runs, "Runs before the hot ones")->check(CLI::Range(0, 100000));
  app.add_option("--repeats", options.hot_runs, "The most hot runs for each row")->check(CLI::Range(1, 100000));
  app.add_option("--time-limit", options.time_limit_ms,
                 "Milliseconds of hot runs after which a call gets no more; by default 20 on a GPU and 2000 on the CPU")
      ->check(Between(0, 1e9));
  app.add_option("--loop-limit", options.loop_limit_ms,
                 "Time a vendor's loop on the items that take this many milliseconds, and scale it to the batch")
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
  const absl::StatusOr<int> wrong_rows = linalg::bench::Run(options);
  if (!wrong_rows.ok()) {
    fmt::print(stderr, "linalg-bench: {}\n", std::string(wrong_rows.status().message()));
    return linalg::bench::kCouldNotRun;
  }
  if (*wrong_rows == 0) return 0;
  fmt::print(stderr, "linalg-bench: our result is wrong in {} of the rows\n", *wrong_rows);
  return linalg::bench::kWrongResult;
} catch (const std::exception& error) {
  std::fprintf(stderr, "linalg-bench: %s\n", error.what());
  return linalg::bench::kCouldNotRun;
}

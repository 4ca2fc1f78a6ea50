// linalg-bench: a back end's kernels beside the vendor's, on the same random data, resident in the back end's memory.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>
#include <random>

#include "core/bench/contender.h"
#include "core/engine/backend_loader.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

struct Options {
  bool on_gpu() const { return device == "gpu"; }

  std::string operation = "solve";
  std::string device = "cpu";
  std::vector<std::string> dtypes = {"float32", "float64"};
  std::vector<int64_t> sizes = {4, 8, 16, 32};
  int64_t bytes = 0;  // 0 follows the device.
  int threads = 1;
  int repeats = 7;
  uint64_t seed = std::random_device()();
  bool no_vendor = false;
};

struct Measurement {
  double seconds = 0;
  double ratio = 0;
};

std::map<std::string, DType> DTypesByName() {
  std::map<std::string, DType> dtypes;
  for (const DType dtype : kFullPrecisionDTypes) dtypes.emplace(NameOf(dtype), dtype);
  return dtypes;
}

std::map<std::string, const Workload*> WorkloadsByName() {
  std::map<std::string, const Workload*> workloads;
  for (const Workload& workload : AllWorkloads()) workloads.emplace(workload.operation.name, &workload);
  return workloads;
}

std::string ProcessorName() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

absl::StatusOr<Vendor> LoadVendor(const Options& options) {
  if (options.no_vendor) return Error(Reason::kCancelled, "--no-vendor was given");
  if (!options.on_gpu()) return LoadOpenBlas();
#ifdef LINALGD_CUDA
  return LoadCublas();
#else
  return Error(Reason::kNoGpu, "this program was built without CUDA");
#endif
}

absl::StatusOr<double> TimeOnce(const Machine& machine, const Contender& contender) {
  for (size_t i = 0; i < contender.originals.size(); ++i) {
    LINALG_RETURN_IF_ERROR(machine.Copy(contender.overwritten[i], contender.originals[i]));
  }
  const auto start = std::chrono::steady_clock::now();
  LINALG_RETURN_IF_ERROR(contender.run());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Medians. The contenders take turns, so that a drift in clock speed or load falls on all of them alike.
absl::StatusOr<std::vector<Measurement>> Measure(const Machine& machine, const Workload& workload,
                                                 const Problem& problem, const std::vector<Contender>& contenders,
                                                 int repeats) {
  constexpr int kWarmUps = 2;
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = -kWarmUps; round < repeats; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      LINALG_ASSIGN_OR_RETURN(const double seconds, TimeOnce(machine, contenders[i]));
      if (round >= 0) times[i].push_back(seconds);
    }
  }
  std::vector<Measurement> measurements;
  for (size_t i = 0; i < contenders.size(); ++i) {
    std::sort(times[i].begin(), times[i].end());
    LINALG_ASSIGN_OR_RETURN(const std::vector<Array> results, machine.Download(contenders[i].results));
    measurements.push_back(
        {(times[i][(repeats - 1) / 2] + times[i][repeats / 2]) / 2, WorstRatio(workload, problem, results)});
  }
  return measurements;
}

void PrintHeader() {
  fmt::print("{:<10} {:>5} {:>10} {:>10} {:>9} {:>8} {:>8} {:>10} {:>9} {:>13}\n", "dtype", "n", "batch", "ms",
             "GFLOP/s", "GB/s", "ratio", "vendor ms", "speed-up", "vendor ratio");
}

// Ours, then the vendor's if there is one.
void PrintRow(const Problem& problem, int64_t n, const std::vector<Measurement>& measurements) {
  const Measurement& own = measurements.front();
  fmt::print("{:<10} {:>5} {:>10} {:>10.3f} {:>9.1f} {:>8.1f} {:>8.2f}", NameOf(problem.binding.dtype), n,
             problem.count(), own.seconds * 1e3, problem.flops() / own.seconds / 1e9,
             problem.bytes_moved() / own.seconds / 1e9, own.ratio);
  if (measurements.size() > 1) {
    const Measurement& vendor = measurements.back();
    fmt::print(" {:>10.3f} {:>8.2f}x {:>13.2f}", vendor.seconds * 1e3, vendor.seconds / own.seconds, vendor.ratio);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

absl::Status Run(const Options& options) {
  LINALG_ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend,
                          LoadBackend(options.on_gpu() ? "cuda" : "cpu", {.threads = options.threads}));
  LINALG_ASSIGN_OR_RETURN(const std::unique_ptr<Lane> lane, backend->CreateLane(LanePriority::kNormal));
  const Machine machine{*backend, *lane};
  const absl::StatusOr<Vendor> vendor = LoadVendor(options);
  const Workload& workload = *WorkloadsByName().at(options.operation);
  const int64_t default_bytes = int64_t{options.on_gpu() ? 1024 : 64} << 20;
  const int64_t bytes = options.bytes > 0 ? options.bytes : default_bytes;

  fmt::print("host:     {}\nback end: {}\n", ProcessorName(), backend->info().description);
  fmt::print("vendor:   {}\n", vendor.ok() ? vendor->description : "none: " + std::string(vendor.status().message()));
  fmt::print("work:     {} on {} of operands, median of {} runs, seed {}\n", options.operation, FormatBytes(bytes),
             options.repeats, options.seed);
  fmt::print("ratio:    LAPACK's scaled residual, the worst of a sample of items\n\n");
  PrintHeader();

  int wrong_rows = 0;
  uint64_t seed = options.seed;
  for (const std::string& dtype : options.dtypes) {
    for (const int64_t n : options.sizes) {
      LINALG_ASSIGN_OR_RETURN(const Problem problem, MakeProblem(workload, DTypesByName().at(dtype), n, bytes, seed++));
      std::vector<Contender> contenders;
      LINALG_ASSIGN_OR_RETURN(contenders.emplace_back(), OwnContender(machine, problem));
      if (vendor.ok()) {
        LINALG_ASSIGN_OR_RETURN(contenders.emplace_back(), vendor->contender(machine, problem));
      }
      LINALG_ASSIGN_OR_RETURN(const auto measurements,
                              Measure(machine, workload, problem, contenders, options.repeats));
      PrintRow(problem, n, measurements);
      if (!(measurements.front().ratio < workload.ratio_bound(n))) ++wrong_rows;
    }
  }
  if (wrong_rows > 0) return Error(Reason::kInternal, "our ratio is past its bound in {} of the rows", wrong_rows);
  return absl::OkStatus();
}

void AddFlags(CLI::App& app, Options& options) {
  app.option_defaults()->always_capture_default();
  app.add_option("--operation", options.operation, "What to measure")->check(CLI::IsMember(WorkloadsByName()));
  app.add_option("--device", options.device, "Where")->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--dtype", options.dtypes, "Element types")->delimiter(',')->check(CLI::IsMember(DTypesByName()));
  app.add_option("--sizes", options.sizes, "Matrix sizes n")->delimiter(',')->check(CLI::Range(1, 1 << 16));
  app.add_option("--bytes", options.bytes,
                 "Of one batch's operands, as 256MiB; 0 is 1GiB on a GPU and 64MiB on the CPU")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true));
  app.add_option("--threads", options.threads, "Of our CPU kernels; the vendor always gets one")
      ->check(CLI::Range(1, 1024));
  app.add_option("--repeats", options.repeats, "Timed runs for each row")->check(CLI::Range(1, 100000));
  app.add_option("--seed", options.seed, "Of the random operands")->default_str("random");
  app.add_flag("--no-vendor", options.no_vendor, "Run only our kernels, as under a profiler");
}

}  // namespace
}  // namespace linalg::bench

int main(int argc, char** argv) try {
  CLI::App app("Times linalgd's kernels beside the vendor's. Exits with 1 if a result of ours is wrong.");
  linalg::bench::Options options;
  linalg::bench::AddFlags(app, options);
  CLI11_PARSE(app, argc, argv);
  const absl::Status status = linalg::bench::Run(options);
  if (!status.ok()) fmt::print(stderr, "linalg-bench: {}\n", std::string(status.message()));
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "linalg-bench: %s\n", error.what());
  return 1;
}

#include "client/load/flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "client/load/problem.h"
#include "core/tensor/error.h"

namespace linalgd::load {
namespace {

using linalg::Quoted;

constexpr int kMostCallers = 4096;
constexpr double kMostCalls = 1e12;

// Unlike CLI::Range, it refuses NaN and prints its limits briefly.
CLI::Validator Between(double least, double most) {
  return {[=](const std::string& text) {
            double value = 0;
            if (absl::SimpleAtod(text, &value) && value >= least && value <= most) return std::string();
            return fmt::format("must be from {:g} to {:g}, but is {}", least, most, Quoted(text));
          },
          ""};
}

CLI::Option* AddDuration(CLI::App& app, const std::string& name, const std::function<void(double)>& set,
                         bool may_be_zero, const std::string& help) {
  const auto read = [=](const std::string& text) {
    absl::Duration duration;
    const absl::Duration least = may_be_zero ? absl::ZeroDuration() : absl::Nanoseconds(1);
    if (!absl::ParseDuration(text, &duration) || duration < least || duration > absl::Hours(10'000)) {
      throw CLI::ValidationError(name, fmt::format("must be a {}duration such as 500us, 20ms, 1.5s or 10m, but is {}",
                                                   may_be_zero ? "" : "positive ", Quoted(text)));
    }
    set(absl::ToDoubleSeconds(duration));
  };
  return app.add_option_function<std::string>(name, read, help)->type_name("TIME");
}

template <class T>
CLI::Option* AddDuration(CLI::App& app, const std::string& name, T& seconds, const std::string& help) {
  const auto set = [&seconds](double value) { seconds = value; };
  return AddDuration(app, name, set, false, help);
}

template <class T>
CLI::Option* AddSize(CLI::App& app, const std::string& name, T& bytes, const std::string& help) {
  return app.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(Between(64, 1e15))
      ->type_name("SIZE");
}

// `set` gets the position of the name that was chosen.
CLI::Option* AddNames(CLI::App& app, const std::string& name, std::span<const std::string_view> names,
                      const std::function<void(int64_t)>& set, const std::string& help) {
  const std::vector<std::string> choices(names.begin(), names.end());
  const auto read = [=](const std::string& text) {
    set(std::find(choices.begin(), choices.end(), text) - choices.begin());
  };
  return app.add_option_function<std::string>(name, read, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(fmt::format("{{{}}}", fmt::join(choices, ",")));
}

// `names` are those of the values from `first` on.
template <class Enum>
void AddChoice(CLI::App& app, const std::string& name, Enum& value, std::span<const std::string_view> names,
               const std::string& help, int first = 0) {
  const auto set = [&value, first](int64_t position) { value = static_cast<Enum>(first + position); };
  AddNames(app, name, names, set, help)->default_str(std::string(names[static_cast<int>(value) - first]));
}

void SetAxis(const std::string& text, WorkloadSpec& spec) {
  int64_t size = 0;
  if (text.size() < 3 || text[0] < 'a' || text[0] > 'z' || text[1] != '=' || !absl::SimpleAtoi(text.substr(2), &size) ||
      size < 1) {
    throw CLI::ValidationError("--axes", "must be a letter and a positive size, such as k=4, but is " + Quoted(text));
  }
  spec.axes[text[0]] = size;
}

// These are also the keys of --mix and --beside.
void DeclareWorkload(CLI::App& app, WorkloadSpec& spec) {
  std::vector<std::string_view> dtypes(linalg::kProductDTypes.size());
  std::transform(linalg::kProductDTypes.begin(), linalg::kProductDTypes.end(), dtypes.begin(),
                 [](linalg::DType dtype) { return NameOf(dtype); });
  const auto set_axes = [&spec](const std::vector<std::string>& axes) {
    for (const std::string& axis : axes) SetAxis(axis, spec);
  };
  const auto set_batch = [&spec](int64_t batch) {
    spec.batch = batch;
    spec.bytes.reset();
  };
  app.add_option("--op", spec.operation, "One of " + OperationNames())->type_name("NAME")->capture_default_str();
  AddChoice(app, "--dtype", spec.dtype, dtypes, "The type of the operands", 1);
  const auto set_to = [&spec](int64_t position) { spec.to = linalg::kProductDTypes.at(position); };
  AddNames(app, "--to", dtypes, set_to, "The type that astype gives; by default single precision, or from that double");
  app.add_option("--size", spec.size, "Of every axis; solves have one right-hand side, least_squares twice the rows")
      ->check(Between(1, 1e9))
      ->capture_default_str();
  app.add_option_function<std::vector<std::string>>("--axes", set_axes, "Axes of other lengths, such as m=64,k=4")
      ->delimiter(',')
      ->type_name("LETTER=N");
  app.add_option("--row-entries", spec.row_entries, "In each row of a sparse matrix, if it has so many columns")
      ->check(Between(1, 1e9))
      ->capture_default_str();
  AddChoice(app, "--method", spec.method, kMethodNames, "Of iterative_solve", 1);
  AddChoice(app, "--preconditioner", spec.preconditioner, kPreconditionerNames, "Of iterative_solve", 1);
  CLI::Option* batch = app.add_option_function<int64_t>("--batch", set_batch, "Items in a call")
                           ->check(Between(1, 1e12))
                           ->default_str("1");
  AddSize(app, "--bytes", spec.bytes, "As many items as have so many bytes of operands, such as 1GiB")->excludes(batch);
  AddChoice(app, "--operands", spec.operands, kOperandsNames, "In one chunk, in several, or put on the daemon once");
  AddChoice(app, "--device", spec.device, kDeviceNames, "Where calls run");
}

// `text` is such as "op=gemm,size=64,k=8,weight=2"; `spec` holds the defaults.
WorkloadSpec ReadWorkload(const std::string& flag, const std::string& text, WorkloadSpec spec) {
  CLI::App keys;
  keys.set_help_flag();
  DeclareWorkload(keys, spec);
  if (!spec.beside) keys.add_option("--weight", spec.weight)->check(Between(1e-9, 1e9));
  std::vector<std::string> arguments;
  try {
    std::istringstream pairs(text);
    for (std::string pair; std::getline(pairs, pair, ',');) {
      const size_t equals = pair.find('=');
      if (equals != 1 && (equals == std::string::npos || !keys.get_option_no_throw("--" + pair.substr(0, equals)))) {
        throw CLI::ValidationError(Quoted(pair) + " is not KEY=VALUE with a key that --help lists");
      }
      arguments.insert(arguments.begin(), (equals == 1 ? "--axes=" : "--") + pair);
    }
    keys.parse(arguments);
  } catch (const CLI::ParseError& error) {
    throw CLI::ValidationError(flag + " " + Quoted(text), error.what());
  }
  return spec;
}

void DeclareLoad(CLI::App& app, Settings& settings) {
  CLI::Option* concurrency = app.add_option("--concurrency", settings.concurrency, "Closed loop: a step for each count")
                                 ->delimiter(',')
                                 ->check(Between(1, kMostCallers))
                                 ->capture_default_str();
  CLI::Option* rate = app.add_option("--rate", settings.rates, "Open loop: a step for each number of calls a second")
                          ->delimiter(',')
                          ->check(Between(1e-3, 1e9))
                          ->excludes(concurrency);
  app.add_flag("--search", settings.search, "Open loop: find the highest rate within --max-p50, --max-p99, --max-p999")
      ->excludes(concurrency)
      ->excludes(rate);
  AddChoice(app, "--arrivals", settings.spacing, kSpacingNames, "How an open loop spaces its calls");
  app.add_option("--max-in-flight", settings.max_in_flight, "The callers of an open loop")
      ->check(Between(1, kMostCallers))
      ->capture_default_str();
  const auto set_warmup = [&settings](double seconds) { settings.warmup = seconds; };
  AddDuration(app, "--warmup", set_warmup, true, "Unmeasured calls before each step")
      ->default_str(fmt::format("{}s", settings.warmup));
  CLI::Option* duration = AddDuration(app, "--duration", settings.duration, "Of each step")
                              ->default_str(fmt::format("{}s", settings.duration));
  app.add_option("--count", settings.count, "Calls in each step")->check(Between(1, kMostCalls))->excludes(duration);
}

void DeclareThresholds(CLI::App& app, Thresholds& limits) {
  AddDuration(app, "--max-p50", limits.max_p50, "Of every step");
  AddDuration(app, "--max-p99", limits.max_p99, "Of every step");
  AddDuration(app, "--max-p999", limits.max_p999, "p99.9 of every step");
  app.add_option("--max-errors", limits.max_error_fraction, "The fraction of a step's calls that may fail or be missed")
      ->check(Between(0, 1))
      ->capture_default_str();
  const CLI::Validator rate = Between(0, 1e18);
  app.add_option("--min-calls", limits.min_calls_per_second, "Calls/s of the best step")->check(rate);
  app.add_option("--min-items", limits.min_items_per_second, "Items/s of the best step")->check(rate);
  app.add_option("--min-gb", limits.min_gb_per_second, "GB/s of the best step")->check(rate);
  app.add_option("--min-gflop", limits.min_gflop_per_second, "GFLOP/s of the best step")->check(rate);
}

void DeclareClient(CLI::App& app, Settings& settings) {
  app.add_option("--server", settings.server, "HOST:PORT or unix:PATH; several with commas")
      ->type_name("ADDRESS")
      ->envname("LINALGD_SERVER")
      ->capture_default_str();
  app.add_option("--connections", settings.client.connections, "To each daemon")
      ->check(Between(1, 256))
      ->capture_default_str();
  AddSize(app, "--chunk-bytes", settings.client.chunk_bytes, "Of a streamed call")
      ->default_str(linalg::FormatBytes(settings.client.chunk_bytes));
  AddDuration(app, "--timeout", settings.timeout, "Of each call");
  const auto set_retry_for = [&settings](double seconds) {
    settings.client.retry_for = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  };
  AddDuration(app, "--retry-for", set_retry_for, true, "How long to retry an overloaded or unreachable daemon")
      ->default_str("0");
}

void DeclareCredentials(CLI::App& app, ClientOptions& client) {
  app.add_option("--token", client.token, "Other users can see a flag, so prefer the variable")
      ->type_name("TOKEN")
      ->envname("LINALGD_TOKEN");
  app.add_flag("--tls", client.tls, "Use TLS, and trust the system's authorities")->envname("LINALGD_TLS");
  app.add_option("--ca", client.ca, "Use TLS, and trust these authorities")->type_name("FILE")->envname("LINALGD_CA");
  app.add_option("--cert", client.cert, "A certificate, for mutual TLS")->type_name("FILE")->envname("LINALGD_CERT");
  app.add_option("--key", client.key, "The key of that certificate")->type_name("FILE")->envname("LINALGD_KEY");
}

void DeclareReports(CLI::App& app, Settings& settings) {
  const auto not_a_flag = [](const std::string& path) { return path.starts_with("--") ? "needs a file name" : ""; };
  app.add_option("--json", settings.json_path, "Every figure; - is standard output")
      ->type_name("FILE")
      ->check(not_a_flag);
  app.add_option("--csv", settings.csv_path, "A row for each step and workload")->type_name("FILE")->check(not_a_flag);
  app.add_option("--html", settings.html_path, "A page that plots latency against throughput")
      ->type_name("FILE")
      ->check(not_a_flag);
}

void CheckTogether(const CLI::App& app, const Settings& settings) {
  for (const char* flag : {"--arrivals", "--max-in-flight"}) {
    if (app.count(flag) > 0 && settings.rates.empty() && !settings.search) {
      throw CLI::ValidationError(fmt::format("{} is for an open loop, so it needs --rate or --search", flag));
    }
  }
  std::set<std::string> paths;
  for (const std::string& path : {settings.json_path, settings.csv_path, settings.html_path}) {
    if (!path.empty() && !paths.insert(path).second) {
      throw CLI::ValidationError("two reports cannot go to the same file, " + Quoted(path));
    }
  }
  const Thresholds& limits = settings.thresholds;
  if (settings.search && !limits.max_p50 && !limits.max_p99 && !limits.max_p999) {
    throw CLI::ValidationError("--search needs a limit: --max-p50, --max-p99 or --max-p999");
  }
  for (const WorkloadSpec& spec : settings.workloads) {
    const absl::Status status = Problem::From(spec).status();
    if (!status.ok()) throw CLI::ValidationError(std::string(status.message()));
  }
}

}  // namespace

std::variant<Settings, ExitStatus> ReadFlags(int argc, char** argv) {
  Settings settings;
  WorkloadSpec defaults;
  std::vector<std::string> mix;
  std::vector<std::string> beside;

  CLI::App app("Puts linalgd under load, checks its answers, and reports throughput and latency.", "linalg-load");
  app.get_formatter()->column_width(32);
  app.option_defaults()->group("Client");
  DeclareClient(app, settings);
  app.option_defaults()->group("Credentials");
  DeclareCredentials(app, settings.client);
  app.option_defaults()->group("Workload");
  DeclareWorkload(app, defaults);
  app.add_option("--mix", mix,
                 "One kind of call in a mix, such as op=gemm,size=64,k=8,weight=2; repeat it.\n"
                 "The keys are the flags above, the letters of axes, and weight")
      ->type_name("KEY=VALUE,...")
      ->allow_extra_args(false);
  app.add_option("--beside", beside, "Calls by one more caller, left out of the totals; the same keys, but no weight")
      ->type_name("KEY=VALUE,...")
      ->allow_extra_args(false);
  app.add_option("--seed", settings.seed, "Of operands and arrivals")->capture_default_str();
  app.add_option("--checks", settings.checks, "About how many items to check, for each workload and step")
      ->check(Between(1, 1e5))
      ->capture_default_str();
  app.option_defaults()->group("Load");
  DeclareLoad(app, settings);
  app.option_defaults()->group("Thresholds");
  DeclareThresholds(app, settings.thresholds);
  app.option_defaults()->group("Reports");
  DeclareReports(app, settings);
  app.footer(
      "Exit status: 0 passed, 1 could not run, 2 bad flags, 3 threshold missed, 4 wrong answer, 130 interrupted.");

  try {
    app.parse(argc, argv);
    if (mix.empty()) settings.workloads.push_back(defaults);
    for (const std::string& text : mix) settings.workloads.push_back(ReadWorkload("--mix", text, defaults));
    defaults.beside = true;
    for (const std::string& text : beside) settings.workloads.push_back(ReadWorkload("--beside", text, defaults));
    CheckTogether(app, settings);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kPassed : ExitStatus::kBadFlags;
  }
  return settings;
}

}  // namespace linalgd::load

#include "server/settings.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/engine/admission/resources.h"
#include "core/tensor/error.h"
#include "server/machine.h"
#include "server/metrics_address.h"

namespace linalg {
namespace {

constexpr int kUsageError = 2;
constexpr int64_t kLeastMemory = 16 << 20;
constexpr int64_t kMostMemory = int64_t{1} << 50;
constexpr int64_t kLeastMessage = 1 << 20;
constexpr int64_t kMostMessage = 1 << 30;            // Well inside protobuf's 2 GiB.
constexpr int64_t kSharedRatePerCore = 250'000'000;  // At 400 MB, a slow host's cores are as busy as with no limit.

std::string VariableOf(const std::string& name) {
  return "LINALGD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
}

// Empty if it is not set.
std::string ValueOf(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value == nullptr ? "" : value;
}

// CLI11 would let the file beat the environment, and take a byte-order mark for part of the first key.
class ConfigFile : public CLI::ConfigTOML {
 public:
  explicit ConfigFile(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& in) const override {
    std::string text(std::istreambuf_iterator<char>(in), {});
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    std::istringstream rest(text);
    std::vector<CLI::ConfigItem> items = CLI::ConfigTOML::from_config(rest);
    for (const CLI::ConfigItem& item : items) {
      const CLI::Option* flag = app_.get_option_no_throw("--" + item.fullname());
      if (flag != nullptr && !flag->get_envname().empty()) continue;
      throw CLI::ConfigError(
          fmt::format("--config: keys are flags without the dashes before them, such as host-memory, "
                      "each on one line with its value and in no section, but the file has {}",
                      Quoted(item.parents.empty() ? item.name : "[" + item.parents[0] + "]")));
    }
    std::erase_if(items, [](const CLI::ConfigItem& item) { return !ValueOf(VariableOf(item.name)).empty(); });
    return items;
  }

 private:
  const CLI::App& app_;
};

// The flags that Settings holds in another form.
struct RawFlags {
  std::vector<std::string> listen = {"127.0.0.1:50051"};
  std::string device = "auto";
  std::string fusion = "on";
  bool allow_unauthenticated = false;
  // CLI11's own sizes take no fractions, and some of its versions ignore a variable that fails their check.
  std::optional<std::string> host_memory;
  std::optional<std::string> device_memory;
  std::optional<std::string> max_message;
  std::optional<std::string> resident_quota;
  std::optional<std::string> shared_rate;
  std::string health_listen;
  std::string metrics_listen;
};

void DeclareFlags(CLI::App& app, Settings& settings, RawFlags& raw) {
  const auto option = [&](const std::string& name, auto& value, const std::string& type, const std::string& help) {
    return app.add_option("--" + name, value, help)->type_name(type)->envname(VariableOf(name))->capture_default_str();
  };
  option("listen", raw.listen, "ADDRESS", "HOST:PORT (port 0 picks one) or unix:PATH; may be repeated")
      ->delimiter(',')
      ->default_str(raw.listen[0]);
  option("health-listen", raw.health_listen, "ADDRESS", "A plaintext port that offers only gRPC's health service");
  option("metrics-listen", raw.metrics_listen, "HOST:PORT", "Serves Prometheus metrics at /metrics, to anyone");
  option("tls-cert", settings.tls_cert, "FILE", "The server's certificate chain, as PEM; reloaded on SIGHUP");
  option("tls-key", settings.tls_key, "FILE", "Its private key");
  option("tls-client-ca", settings.tls_client_ca, "FILE", "Callers need a certificate from one of these authorities");
  option("token-file", settings.token_file, "FILE", "Callers need one of its tokens; each line is name:token");
  app.add_flag("--allow-unauthenticated", raw.allow_unauthenticated, "Let anyone who can connect use the server")
      ->envname(VariableOf("allow-unauthenticated"));
  option("device", raw.device, "DEVICE", "auto, cpu, gpu or gpu:N; gpu refuses to start without one");
  option("threads", settings.threads, "N", "Threads for arithmetic on the CPU");
  option("fusion", raw.fusion, "MODE", "on, or off to run every step by itself");
  option("kernel-cache", settings.kernel_cache, "FOLDER", "Keeps the GPU's fused kernels from one start to the next");
  option("host-memory", raw.host_memory, "SIZE", "For tensors, such as 2GiB; by default half of the cgroup's");
  option("device-memory", raw.device_memory, "SIZE", "Of the GPU; by default most of what is free");
  option("max-message", raw.max_message, "SIZE", "Largest request or reply; by default 1/16 of --host-memory");
  app.add_flag("--no-shared-memory", settings.no_shared_memory, "Make callers on this host use sockets too")
      ->envname(VariableOf("no-shared-memory"));
  option("resident-quota", raw.resident_quota, "SIZE",
         "Most resident memory for one caller; 0: all; by default a fair share");
  option("shared-rate", raw.shared_rate, "SIZE",
         "Bulk bytes a second while small calls keep arriving; 0: no limit; by default 250MB a core");
  option("max-flops", settings.max_flops, "N", "Most work in one call");
  option("max-call-time", settings.max_call_seconds, "SECONDS",
         "Longest that one request may wait and run; 0: no limit");
  option("max-rank", settings.max_rank, "N", "Most axes of a tensor; it can only be lowered");
  option("max-steps", settings.max_steps, "N", "Most steps of a program; it can only be lowered");
  option("max-connections", settings.max_connections, "N", "Most connections open at once; one host gets half");
  option("max-calls", settings.max_calls, "N", "Most calls and streams open at once");
  option("max-queued", settings.max_queued, "N", "Most calls waiting for one share of memory");
  option("idle-expiry", settings.idle_expiry_seconds, "SECONDS",
         "Release resident tensors unused for so long; 0: never");
  option("max-idle-expiry", settings.max_idle_expiry_seconds, "SECONDS",
         "Longest idle expiry that a call may ask for; 0: no limit");
  option("stall-timeout", settings.stall_seconds, "SECONDS",
         "Cancel a call whose caller makes no headway in a message for so long; 0: never");
  option("drain", settings.drain_seconds, "SECONDS", "How long open calls may go on after SIGTERM");
  app.add_flag("--stop-on-eof", settings.stop_on_eof, "Stop when standard input ends, as a parent's pipe does with it")
      ->envname(VariableOf("stop-on-eof"));
  option("log-level", settings.log_level, "LEVEL", "debug (logs each failed call), info, warn, error or off");
  option("log-format", settings.log_format, "FORMAT", "text or json");
  app.add_flag("--check", settings.check,
               "Start nothing, but exit 0 if the daemon that these flags describe is serving");

  const std::string config = ValueOf(VariableOf("config"));
  app.set_config("--config", config, "TOML file whose keys are these flags (Env:LINALGD_CONFIG)", !config.empty())
      ->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigFile>(app));
  app.set_version_flag("--version", "linalgd " LINALGD_VERSION);
}

template <class... Args>
absl::Status Require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

absl::Status RequireRange(std::string_view flag, int value, int least, int most) {
  return Require(value >= least && value <= most, "{} must be from {} to {}, but is {}", flag, least, most, value);
}

absl::Status SetDevice(const std::string& device, Settings& settings) {
  if (device == "auto") return absl::OkStatus();
  settings.gpu_use = device == "cpu" ? Settings::GpuUse::kNever : Settings::GpuUse::kRequired;
  const bool indexed =
      device.starts_with("gpu:") && absl::SimpleAtoi(device.substr(4), &settings.gpu_index) && settings.gpu_index >= 0;
  return Require(device == "cpu" || device == "gpu" || indexed, "--device takes auto, cpu, gpu or gpu:N, but is {}",
                 Quoted(device));
}

// Leaves `bytes` alone if the flag was not given. GiB and Gi count by 1024, GB and G by 1000.
absl::Status SetSize(std::string_view flag, const std::optional<std::string>& text, int64_t& bytes) {
  if (!text) return absl::OkStatus();
  const size_t digits = std::min(text->find_first_not_of("0123456789."), text->size());
  std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text->substr(digits)));
  if (unit.ends_with('b')) unit.pop_back();
  const bool binary = unit.size() == 2 && unit[1] == 'i';
  const size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  double number = 0;
  const bool readable = absl::SimpleAtod(text->substr(0, digits), &number) &&
                        (unit.empty() || (power > 0 && (binary || unit.size() == 1)));
  number *= std::pow(binary ? 1024 : 1000, power);
  LINALG_RETURN_IF_ERROR(Require(readable && number <= kMostMemory,
                                 "{} takes a size such as 512MiB or 1.5GB, up to {}, but is {}", flag,
                                 FormatBytes(kMostMemory), Quoted(*text)));
  bytes = std::llround(number);
  return absl::OkStatus();
}

absl::Status SetMemory(const RawFlags& raw, Settings& settings) {
  LINALG_RETURN_IF_ERROR(SetSize("--host-memory", raw.host_memory, settings.host_memory_bytes));
  LINALG_RETURN_IF_ERROR(SetSize("--device-memory", raw.device_memory, settings.device_memory_bytes));
  if (raw.resident_quota) {
    LINALG_RETURN_IF_ERROR(SetSize("--resident-quota", raw.resident_quota, settings.resident_quota_bytes.emplace()));
  }
  settings.max_message_bytes = std::min(settings.host_memory_bytes / 16, kMostMessage);
  LINALG_RETURN_IF_ERROR(SetSize("--max-message", raw.max_message, settings.max_message_bytes));
  const auto require_enough = [](std::string_view flag, int64_t bytes) {
    return Require(bytes >= kLeastMemory, "{} must be at least {}, but is {}", flag, FormatBytes(kLeastMemory),
                   FormatBytes(bytes));
  };
  LINALG_RETURN_IF_ERROR(require_enough("--host-memory", settings.host_memory_bytes));
  if (raw.device_memory) LINALG_RETURN_IF_ERROR(require_enough("--device-memory", settings.device_memory_bytes));
  const int64_t most = std::min(ReceiveShare(settings.host_memory_bytes), kMostMessage);
  return Require(settings.max_message_bytes >= kLeastMessage && settings.max_message_bytes <= most,
                 "--max-message must be from {} to {} (a fifth of --host-memory, and 1 GiB at most), but is {}",
                 FormatBytes(kLeastMessage), FormatBytes(most), FormatBytes(settings.max_message_bytes));
}

absl::Status SetAddresses(const RawFlags& raw, Settings& settings) {
  LINALG_RETURN_IF_ERROR(Require(!raw.listen.empty(), "--listen needs an address, but has none"));
  const bool authenticates = !settings.token_file.empty() || !settings.tls_client_ca.empty();
  for (const std::string& text : raw.listen) {
    LINALG_ASSIGN_OR_RETURN(const ListenAddress address, ListenAddress::Parse("--listen", text));
    LINALG_RETURN_IF_ERROR(Require(address.is_local() || authenticates || raw.allow_unauthenticated || settings.check,
                                   "{} is open to other machines, so callers need credentials: add --token-file or "
                                   "--tls-client-ca, or --allow-unauthenticated if you trust that network",
                                   text));
    settings.listen.push_back(address);
  }
  if (!raw.health_listen.empty()) {
    LINALG_ASSIGN_OR_RETURN(settings.health_listen, ListenAddress::Parse("--health-listen", raw.health_listen));
  }
  if (!raw.metrics_listen.empty()) {
    LINALG_ASSIGN_OR_RETURN(settings.metrics_listen, ParseMetricsAddress(raw.metrics_listen));
  }
  return absl::OkStatus();
}

absl::Status Complete(const CLI::App& app, const RawFlags& raw, Settings& settings) {
  // A shell variable that is not set must not turn a check off.
  for (const char* flag : {"--tls-cert", "--tls-key", "--tls-client-ca", "--token-file"}) {
    LINALG_RETURN_IF_ERROR(
        Require(app.count(flag) == 0 || !app[flag]->as<std::string>().empty(), "{} needs a file, but is empty", flag));
  }
  LINALG_RETURN_IF_ERROR(
      Require(settings.tls_cert.empty() == settings.tls_key.empty(), "--tls-cert and --tls-key need each other"));
  LINALG_RETURN_IF_ERROR(Require(settings.tls_client_ca.empty() || !settings.tls_cert.empty(),
                                 "--tls-client-ca needs --tls-cert and --tls-key"));
  LINALG_RETURN_IF_ERROR(SetAddresses(raw, settings));
  LINALG_RETURN_IF_ERROR(SetDevice(raw.device, settings));
  LINALG_RETURN_IF_ERROR(SetMemory(raw, settings));
  settings.shared_bytes_per_second = kSharedRatePerCore * UsableCores();
  LINALG_RETURN_IF_ERROR(SetSize("--shared-rate", raw.shared_rate, settings.shared_bytes_per_second));
  constexpr int kMostThreads = 1024;
  constexpr std::array kLevels = {"debug", "info", "warn", "warning", "error", "off"};
  absl::Status status = RequireRange("--threads", settings.threads, 1, kMostThreads);
  status.Update(RequireRange("--max-rank", settings.max_rank, 2, kMaxRank));
  status.Update(RequireRange("--max-steps", settings.max_steps, 1, kMaxSteps));
  settings.fuses = raw.fusion == "on";
  status.Update(Require(settings.fuses || raw.fusion == "off", "--fusion must be on or off, but is {}", raw.fusion));
  status.Update(Require(settings.max_flops > 0, "--max-flops must be positive, but is {}", settings.max_flops));
  status.Update(
      Require(settings.max_connections > 0, "--max-connections must be positive, but is {}", settings.max_connections));
  status.Update(Require(settings.max_calls > 0, "--max-calls must be positive, but is {}", settings.max_calls));
  status.Update(Require(settings.max_queued >= 0, "--max-queued cannot be negative, but is {}", settings.max_queued));
  status.Update(Require(std::count(kLevels.begin(), kLevels.end(), settings.log_level) == 1,
                        "--log-level takes debug, info, warn, error or off, but is {}", Quoted(settings.log_level)));
  status.Update(Require(settings.log_format == "text" || settings.log_format == "json",
                        "--log-format takes text or json, but is {}", Quoted(settings.log_format)));
  return status;
}

}  // namespace

std::variant<Settings, ExitStatus> ReadSettings(int argc, char** argv) {
  Settings settings{.threads = UsableCores(), .host_memory_bytes = UsableMemoryBytes() / 2};
  RawFlags raw;
  CLI::App app("Serves batched linear algebra over gRPC, on one GPU or on the CPU.", "linalgd");
  DeclareFlags(app, settings, raw);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return ExitStatus{app.exit(error) == 0 ? 0 : kUsageError};
  }
  if (const absl::Status status = Complete(app, raw, settings); !status.ok()) {
    fmt::print(stderr, "{}\n", std::string(status.message()));
    return ExitStatus{kUsageError};
  }
  return settings;
}

}  // namespace linalg

// linalgd: starts the back ends, the engine and the transport, and serves until it is told to stop.
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "core/backend/backend_loader.h"
#include "server/health.h"
#include "server/heap_keeper.h"
#include "server/log.h"
#include "server/log_writer.h"
#include "server/machine.h"
#include "server/methods/methods.h"
#include "server/net/transport.h"
#include "server/shm/handover.h"

namespace linalg {
namespace {

// Each connection takes one, and the usual soft limit is only 1024. Returns the new limit.
int64_t AllowAllDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(limit.rlim_cur);
}

Regions::Options RegionOptions(const Settings& settings, const Engine& engine, int64_t descriptors) {
  // Idle regions must leave room for the largest message, and for small ones beside it.
  const int64_t receive = ReceiveShare(settings.host_memory_bytes);
  const int64_t bytes = std::clamp<int64_t>(receive - receive / 10 - settings.max_message_bytes, 0, receive / 2);
  Regions::Options options{.capacity_bytes = settings.no_shared_memory ? 0 : bytes,
                           .gpu = engine.resources().gpu ? &engine.resources().gpu->backend() : nullptr};
  options.most_regions = std::clamp<int64_t>(descriptors / 8, 1, options.most_regions);
  return options;
}

absl::StatusOr<std::unique_ptr<Backend>> StartBackend(std::string_view name, const Settings& settings) {
  const BackendConfig config{.threads = settings.threads,
                             .device_index = settings.gpu_index,
                             .device_memory_bytes = settings.device_memory_bytes,
                             .staging_bytes = std::min(settings.host_memory_bytes / 8, int64_t{4} << 30),
                             .host_memory_bytes = settings.host_memory_bytes,
                             .fuses = settings.fuses,
                             .kernel_cache = settings.kernel_cache,
                             .warn = [](const std::string& warning) { spdlog::warn("{}", warning); }};
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, LoadBackend(name, config));
  spdlog::info("{} back end: {}", name, backend->info().description);
  if (!backend->info().libraries.empty()) spdlog::info("{} back end uses {}", name, backend->info().libraries);
  for (const std::string& warning : backend->info().warnings) config.warn(warning);
  return backend;
}

// Null if the daemon is to serve without one.
absl::StatusOr<std::unique_ptr<Backend>> StartGpu(const Settings& settings) {
  if (settings.gpu_use == Settings::GpuUse::kNever) {
    spdlog::info("serving on the CPU alone, as --device asks");
    return nullptr;
  }
  absl::StatusOr<std::unique_ptr<Backend>> gpu = StartBackend("cuda", settings);
  if (gpu.ok()) return gpu;
  if (settings.gpu_use == Settings::GpuUse::kRequired) return WithContext(gpu.status(), "--device asks for a GPU");
  spdlog::warn("serving on the CPU alone: {}", std::string(gpu.status().message()));
  return nullptr;
}

absl::StatusOr<std::unique_ptr<Engine>> StartEngine(const Settings& settings) {
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<Backend> cpu, StartBackend("cpu", settings));
  LINALG_ASSIGN_OR_RETURN(std::unique_ptr<Backend> gpu, StartGpu(settings));
  return Engine::Create(std::move(cpu), std::move(gpu),
                        {.host_memory_bytes = settings.host_memory_bytes,
                         .max_reply_bytes = settings.max_message_bytes,
                         .max_flops = settings.max_flops,
                         .max_queued = settings.max_queued,
                         .resident_quota_bytes = settings.resident_quota_bytes,
                         .limits = {.max_rank = static_cast<size_t>(settings.max_rank),
                                    .max_steps = static_cast<size_t>(settings.max_steps)},
                         .store = {.default_idle_expiry = std::chrono::seconds(settings.idle_expiry_seconds),
                                   .max_idle_expiry = std::chrono::seconds(settings.max_idle_expiry_seconds)}});
}

// Blocks or unblocks them, for this thread and those that it starts later.
sigset_t MaskSignals(int how, std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  pthread_sigmask(how, &signals, nullptr);
  return signals;
}

// So that a second Ctrl-C need not wait for the drain. A second SIGTERM still does: some supervisors send two.
void DieOnInterrupt() {
  std::signal(SIGINT, SIG_DFL);
  MaskSignals(SIG_UNBLOCK, {SIGINT});
}

void StopWhenInputEnds() {
  std::thread([] {
    while (std::getchar() != EOF) continue;
    kill(getpid(), SIGTERM);
  }).detach();
}

void ReloadUntilStopped(const sigset_t& signals, Access& access) {
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    if (const absl::Status status = access.Load(); status.ok()) {
      spdlog::info("reloaded the credentials");
    } else {
      spdlog::error("keeping the old credentials: {}", std::string(status.message()));
    }
  }
}

void LogAccess(const Settings& settings) {
  const auto state = [](const std::string& file) { return file.empty() ? "off" : "on"; };
  spdlog::info("TLS is {}, client certificates are {}, tokens are {}", state(settings.tls_cert),
               state(settings.tls_client_ca), state(settings.token_file));
  if (settings.token_file.empty() || !settings.tls_cert.empty()) return;
  for (const ListenAddress& address : settings.listen) {
    if (!address.is_local()) spdlog::warn("without --tls-cert, tokens travel to {} in the clear", address.text());
  }
}

// Returns only if the daemon cannot start.
absl::Status Serve(const Settings& settings, Access& access) {
  std::signal(SIGPIPE, SIG_IGN);  // Whoever reads the log may go away.
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on files' sizes covers shared memory too.
  const sigset_t signals = MaskSignals(SIG_BLOCK, {SIGINT, SIGTERM, SIGHUP});
  const std::jthread heap_keeper = KeepHeap(settings.host_memory_bytes);
  const int64_t descriptors = AllowAllDescriptors();
  // Distributions build Abseil with this check on, and gRPC would pay for it at every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  LINALG_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, StartEngine(settings));
  MemoryBudget receive_memory("host receive", "--host-memory", ReceiveShare(settings.host_memory_bytes), 0);
  Regions regions(RegionOptions(settings, *engine, descriptors), receive_memory);
  Handover handover(regions);
  const absl::Status sharing = regions.usage().capacity_bytes > 0
                                   ? handover.Start(settings.listen)
                                   : absl::UnavailableError("--no-shared-memory or --max-message rules it out");
  if (!sharing.ok()) spdlog::info("sharing no memory with callers: {}", std::string(sharing.message()));
  const MemoryUsage memory_usage = [&] {
    std::vector<BudgetUsage> usage = engine->resources().Usage();
    usage.insert(usage.begin(), receive_memory.usage());
    return usage;
  };

  Methods methods = ComputeMethods(*engine);
  methods.merge(ResidentMethods(*engine));
  methods.merge(PatternMethods(*engine));
  methods.merge(ReflectionMethods());
  methods["GetServerInfo"] =
      ServerInfoMethod(*engine, memory_usage, settings, sharing.ok() ? handover.abstract_name() : "");
  if (sharing.ok()) methods["ShareMemory"] = ShareMemoryMethod(regions);
  std::atomic<const char*> fatal_cause = nullptr;
  const auto give_up = [&](const char* cause) {
    if (fatal_cause.exchange(cause) == nullptr) kill(getpid(), SIGTERM);
  };
  OpenCalls open_calls(settings.max_calls);
  std::unique_ptr<Metrics> metrics;
  if (settings.metrics_listen) {
    LINALG_ASSIGN_OR_RETURN(metrics,
                            Metrics::Start(*settings.metrics_listen, {*engine, memory_usage, regions, open_calls}));
  }
  Traffic traffic;
  CallServices services{.access = access,
                        .receive_memory = receive_memory,
                        .regions = regions,
                        .open_calls = open_calls,
                        .metrics = metrics.get(),
                        .give_up = give_up,
                        .max_call_time = std::chrono::seconds(settings.max_call_seconds),
                        .watchdog = Watchdog({.patience = std::chrono::seconds(settings.stall_seconds),
                                              .max_message_bytes = settings.max_message_bytes,
                                              .bytes_moved = std::bind_front(&Traffic::BytesMoved, &traffic)}),
                        .pacer = BulkPacer(settings.shared_bytes_per_second),
                        .intake = Intake(std::max(2, UsableCores() / 4)),
                        .pollers = (UsableCores() + 2) / 4};
  Transport transport(services, traffic);
  LINALG_RETURN_IF_ERROR(transport.Start(settings, methods));
  std::optional<HealthPort> health;
  if (settings.health_listen) LINALG_RETURN_IF_ERROR(health.emplace().Start(*settings.health_listen));

  LogAccess(settings);
  spdlog::info("linalgd {}, instance {}: {} of host memory, messages up to {}", LINALGD_VERSION,
               engine->store().instance_id(), FormatBytes(settings.host_memory_bytes),
               FormatBytes(settings.max_message_bytes));
  FlushLog();  // Whoever waits for the addresses may then read how the daemon started.
  for (const std::string& address : transport.addresses()) fmt::print("listening on {}\n", address);
  if (health) fmt::print("health on {}\n", health->address());
  if (metrics) fmt::print("metrics on {}\n", metrics->address());
  std::fflush(stdout);

  if (settings.stop_on_eof) StopWhenInputEnds();
  ReloadUntilStopped(signals, access);
  DieOnInterrupt();
  const std::chrono::seconds grace(fatal_cause != nullptr ? 1 : settings.drain_seconds);
  spdlog::info("stopping; open calls have {} s to finish", grace.count());
  if (health) health->StopServing();
  transport.Drain(grace);
  handover.RemoveFiles();
  spdlog::info("stopped");
  if (fatal_cause != nullptr) spdlog::critical("{}", fatal_cause.load());
  // Without destructors: nothing needs saving, gRPC's would wait up to 10 s for a thread that polls, and those of
  // the regions would clear results that clients are still copying.
  std::quick_exit(fatal_cause != nullptr ? 1 : 0);
}

}  // namespace
}  // namespace linalg

int main(int argc, char** argv) try {
  const auto read = linalg::ReadSettings(argc, argv);
  if (const auto* exit = std::get_if<linalg::ExitStatus>(&read)) return exit->code;
  const auto& settings = std::get<linalg::Settings>(read);
  linalg::StartLog(settings);
  const auto exit_with = [&](const absl::Status& status, int failure) {
    if (!status.ok()) linalg::ReportFatal(settings, std::string(status.message()));
    return status.ok() ? 0 : failure;
  };
  if (settings.check) return exit_with(linalg::CheckHealth(settings), 1);
  linalg::Access access(settings);
  if (const absl::Status status = access.Load(); !status.ok()) return exit_with(status, 2);
  return exit_with(linalg::Serve(settings, access), 1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "linalgd: %s\n", error.what());
  return 1;
}

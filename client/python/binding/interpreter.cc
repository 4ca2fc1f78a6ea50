#include "client/python/binding/interpreter.h"

#include <grpc/grpc.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>

namespace linalgd::python {
namespace {

constexpr std::chrono::milliseconds kBetweenPolls{40};

std::atomic<bool> forked = false;

}  // namespace

// Otherwise gRPC would shut down, on threads of its own, just as the interpreter exits.
void StartNetworking() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    grpc_init();
  });
}

bool IsForked() { return forked; }

void SleepUntilExit() {
  while (true) pause();
}

void WithoutGil::Acquire() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    SleepUntilExit();
  }
}

CallOptions LimitsOf(const CallArguments& arguments) {
  using Seconds = std::chrono::duration<double>;
  const auto& [device, timeout, idle_expiry, progress, checker] = arguments;
  CallOptions options{.device = device, .only_failures = true};
  if (timeout) options.timeout = std::chrono::ceil<std::chrono::milliseconds>(Seconds(*timeout));
  if (idle_expiry) options.idle_expiry = std::chrono::ceil<std::chrono::seconds>(Seconds(*idle_expiry));
  return options;
}

InterruptibleCall::InterruptibleCall(const CallArguments& arguments, const std::atomic<bool>& closed)
    : progress_(std::get<3>(arguments)),
      checker_(std::get<4>(arguments)),
      closed_(closed),
      options_(LimitsOf(arguments)) {
  options_.stop = stop_.get_token();
  options_.while_waiting = [this] {
    if (std::chrono::steady_clock::now() - polled_at_ >= kBetweenPolls) Poll();
  };
  if (!progress_) return;
  options_.progress = [this](int64_t done, int64_t total) {
    done_ = done;
    total_ = total;
    if (std::this_thread::get_id() == caller_) Poll();
  };
}

absl::Status InterruptibleCall::Run(absl::FunctionRef<absl::Status(CallOptions&)> work) {
  absl::Status status;
  {
    WithoutGil released;
    released_ = &released;
    status = work(options_);
    released_ = nullptr;
  }
  if (progress_ && !raised_) CallPython();
  if (raised_) std::rethrow_exception(raised_);
  return status;
}

void InterruptibleCall::Poll() {
  if (raised_) return;
  released_->Acquire();
  CallPython();
  released_->Release();
  polled_at_ = std::chrono::steady_clock::now();
  if (raised_ || closed_) stop_.request_stop();
}

void InterruptibleCall::CallPython() {
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (checker_) (*checker_)();
    if (progress_ && total_ >= 0) (*progress_)(done_.load(), total_.load());
  } catch (const std::exception&) {
    raised_ = std::current_exception();
  } catch (...) {
    SleepUntilExit();
  }
}

}  // namespace linalgd::python

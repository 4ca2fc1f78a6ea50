// What blocking C++ code owes the interpreter: its GIL, its signal handlers, and care after a fork.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <thread>

#include "absl/functional/function_ref.h"
#include "client/python/binding/conversions.h"

namespace linalgd::python {

// Starts gRPC for good, and from then on notices a fork.
void StartNetworking();

// A forked child has none of gRPC's threads, and its tensors are its parent's.
bool IsForked();

// An exiting interpreter ends a daemon thread by unwinding it, which would crash in a destructor or a handler.
[[noreturn]] void SleepUntilExit();

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() { Release(); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { Acquire(); }

  void Release() { state_ = PyEval_SaveThread(); }
  void Acquire();

 private:
  PyThreadState* state_ = nullptr;
};

// For an object whose destructor may call a daemon.
struct BlockingDelete {
  template <class T>
  void operator()(T* object) const {
    if (IsForked()) return;
    const WithoutGil released;
    delete object;
  }
};

template <class T>
using Owned = std::unique_ptr<T, BlockingDelete>;

using Progress = nb::typed<nb::callable, void(int64_t, int64_t)>;

using Checker = nb::typed<nb::callable, void()>;

// The device; the timeout and the idle expiry in seconds; a function that takes (done, total); and one that raises if
// the call should end.
using CallArguments =
    std::tuple<Device, std::optional<double>, std::optional<double>, std::optional<Progress>, std::optional<Checker>>;

// With the first three of them.
CallOptions LimitsOf(const CallArguments& arguments);

// A call that Python can interrupt. Signal handlers and the arguments' functions run on the calling thread, and an
// exception from any cancels the call, as does `closed`.
class InterruptibleCall {
 public:
  InterruptibleCall(const CallArguments& arguments, const std::atomic<bool>& closed);

  // Runs work(options) without the GIL, and raises what ended it early.
  absl::Status Run(absl::FunctionRef<absl::Status(CallOptions&)> work);

 private:
  void Poll();
  void CallPython();

  const std::optional<Progress>& progress_;
  const std::optional<Checker>& checker_;
  const std::atomic<bool>& closed_;
  CallOptions options_;
  std::stop_source stop_;
  WithoutGil* released_ = nullptr;
  std::exception_ptr raised_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point polled_at_ = std::chrono::steady_clock::now();
  std::atomic<int64_t> done_ = 0;
  std::atomic<int64_t> total_ = -1;  // Until the first chunk is complete.
};

}  // namespace linalgd::python

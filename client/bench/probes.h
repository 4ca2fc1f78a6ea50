// Measurements that need the samples of two rivals taken turn by turn. Each throws if a call fails or is wrong.
#pragma once

#include <chrono>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "linalgd/client.h"

namespace linalgd::bench {

struct Settings {
  std::string server = "127.0.0.1:50051";
  ClientOptions client;
  int64_t bytes = int64_t{1} << 30;
  int repeats = 5;
  int64_t largest_order = 8192;
};

// Seconds, by what was timed. Warm-up is left out.
using Samples = std::map<std::string, std::vector<double>>;

// `bytes` of float64 matrices of order 32, from host arrays to host arrays.
Samples ProbeSolve(const Client& client, const Settings& settings);
// The same, again and again until it is killed or a minute has passed. It prints a line once it is under way.
Samples ProbeFlood(const Client& client, const Settings& settings);
// Put and Get of `bytes`, and the same bytes through bare sockets.
Samples ProbeTransfer(const Client& client, const Settings& settings);
// One 8 x 8 solve beside an empty RPC, and then `repeats` times after 1 to 2 s of quiet.
Samples ProbeLatency(const Client& client, const Settings& settings);
// Calls from tiny to huge, on each choice of device.
Samples ProbePlacement(const Client& client, const Settings& settings);

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <class T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

template <class Work>
double SecondsOf(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace linalgd::bench

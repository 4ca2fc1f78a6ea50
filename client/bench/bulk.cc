#include <algorithm>
#include <iostream>

#include "client/bench/probes.h"
#include "client/bench/problems.h"
#include "client/bench/sockets.h"

namespace linalgd::bench {

namespace {

Problem BulkSystems(const Settings& settings) {
  constexpr int64_t kOrder = 32;
  return {Problem::Kind::kSolve, settings.bytes / (kOrder * kOrder * 8), kOrder};
}

}  // namespace

Samples ProbeSolve(const Client& client, const Settings& settings) {
  Problem problem = BulkSystems(settings);
  problem.Time(client);
  Samples samples;
  for (int i = 0; i < settings.repeats; ++i) samples["solve"].push_back(problem.Time(client));
  return samples;
}

Samples ProbeFlood(const Client& client, const Settings& settings) {
  Problem problem = BulkSystems(settings);
  problem.Time(client);
  std::cout << "under way\n" << std::flush;
  constexpr double kLongestSeconds = 60;
  Samples samples;
  for (double spent = 0; spent < kLongestSeconds;) spent += samples["solve"].emplace_back(problem.Time(client));
  return samples;
}

Samples ProbeTransfer(const Client& client, const Settings& settings) {
  const std::vector<double> sent = RandomNumbers(settings.bytes / 8, 1);
  std::vector<double> received(sent.size());
  const BareSockets sockets(settings.client.connections);
  const auto receive = [&](const auto& work) {
    std::fill(received.begin(), received.end(), 0);
    const double seconds = SecondsOf(work);
    if (received != sent) throw std::runtime_error("what arrived is not what was sent");
    return seconds;
  };
  Samples samples;
  for (int i = 0; i <= settings.repeats; ++i) {
    if (i == 1) samples.clear();
    Resident tensor;
    samples["upload"].push_back(SecondsOf([&] { tensor = Must(client.Put(sent)); }));
    samples["download"].push_back(receive([&] { Must(client.Get(tensor, std::span(received))); }));
    samples["sockets"].push_back(
        receive([&] { sockets.Copy(std::as_bytes(std::span(sent)), std::as_writable_bytes(std::span(received))); }));
  }
  return samples;
}

}  // namespace linalgd::bench

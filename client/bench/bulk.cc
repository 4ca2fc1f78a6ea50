#include <iostream>

#include "client/bench/probes.h"
#include "client/bench/problems.h"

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

}  // namespace linalgd::bench

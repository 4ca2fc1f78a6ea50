// linalg-probe: takes the timings that compare.py reports, and prints them as JSON.
#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/bench/probes.h"

int main(int argc, char** argv) try {
  namespace bench = linalgd::bench;
  const std::map<std::string, decltype(&bench::ProbeSolve)> probes = {{"solve", bench::ProbeSolve},
                                                                      {"flood", bench::ProbeFlood},
                                                                      {"transfer", bench::ProbeTransfer},
                                                                      {"latency", bench::ProbeLatency},
                                                                      {"placement", bench::ProbePlacement}};
  std::string probe;
  bench::Settings settings;
  CLI::App app("Times calls to linalgd, and prints the seconds of each as JSON.");
  const CLI::AsSizeValue size(/*kb_is_1000=*/true);
  app.option_defaults()->always_capture_default();
  app.add_option("probe", probe)->required()->check(CLI::IsMember(probes));
  app.add_option("--server", settings.server);
  app.add_option("--bytes", settings.bytes, "Of the batch or the transfer")
      ->transform(size)
      ->check(CLI::PositiveNumber);
  app.add_option("--repeats", settings.repeats)->check(CLI::PositiveNumber);
  app.add_option("--largest-order", settings.largest_order, "Of the matrices in the placement probe");
  app.add_option("--connections", settings.client.connections);
  app.add_option("--chunk-bytes", settings.client.chunk_bytes)->transform(size);
  CLI11_PARSE(app, argc, argv);

  const linalgd::Client client = bench::Must(linalgd::Client::Connect(settings.server, settings.client));
  std::cout << nlohmann::json(probes.at(probe)(client, settings)) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "linalg-probe: " << error.what() << '\n';
  return 1;
}

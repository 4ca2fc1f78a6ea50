// Solves one system on the daemon at the given address.
#include <iostream>
#include <vector>

#include "linalgd/client.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const absl::StatusOr<linalgd::Client> client = linalgd::Client::Connect(argv[1]);
  const std::vector<double> a = {0, 2, 4, 0}, b = {2, 8};
  std::vector<double> x;
  const absl::Status status =
      client.ok() ? client->Solve(linalgd::Dense(a.data(), {2, 2}), b, x).status() : client.status();
  if (!status.ok()) {
    std::cerr << status << '\n';
    return 1;
  }
  std::cout << x[0] << ' ' << x[1] << '\n';
}

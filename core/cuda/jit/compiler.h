#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"

namespace linalg::cuda::jit {

// Runs the program of nvrtc/main.cc, which needs no GPU. Thread-safe.
class Compiler {
 public:
  // `architecture` is as 90 for compute capability 9.0.
  static absl::StatusOr<Compiler> Open(const std::filesystem::path& program, int architecture);

  // Such as "NVRTC 13.0".
  std::string name() const { return identity_.substr(0, identity_.find('\n')); }
  // All that decides a cubin, apart from its source.
  const std::string& identity() const { return identity_; }

  // Returns a cubin, since PTX can be too new for the driver. It gives up after 30 seconds of processor time.
  absl::StatusOr<std::string> Compile(const std::string& source, const std::stop_token& stop) const;

 private:
  std::string program_;
  std::string architecture_;
  std::string identity_;
};

}  // namespace linalg::cuda::jit

#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"

namespace linalg::cuda::jit {

// NVRTC, which is loaded at run time so that the daemon starts without it. It needs no GPU. Thread-safe.
class Compiler {
 public:
  // `architecture` is as 90 for compute capability 9.0.
  static absl::StatusOr<std::unique_ptr<Compiler>> Open(int architecture);
  ~Compiler();

  // Such as "NVRTC 13.0".
  const std::string& name() const { return name_; }
  // All that decides a cubin, apart from its source.
  const std::string& identity() const { return identity_; }

  // Returns a cubin, since PTX can be too new for the driver. It gives up after some seconds.
  absl::StatusOr<std::string> Compile(const std::string& source, const std::stop_token& stop) const;

 private:
  struct Library;

  Compiler() = default;

  std::unique_ptr<Library> library_;
  std::string target_;
  std::string name_;
  std::string identity_;
};

}  // namespace linalg::cuda::jit

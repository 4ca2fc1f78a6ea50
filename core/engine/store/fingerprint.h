#pragma once

#include <cstddef>
#include <string>

#include "core/engine/call_specs.h"

namespace linalg {

// Tells a repeat of a call from another call.
struct Fingerprint {
  static Fingerprint Of(const Program& program);
  static Fingerprint Of(const AllocateSpec& spec);
  static Fingerprint Of(const AnalyzeSpec& spec);
  static Fingerprint Of(const ConvertSpec& spec);

  bool operator==(const Fingerprint&) const = default;

  // The kind of call, and all that decides which tensors its outcome has. Replies rely on these, so they are compared
  // exactly: a caller can make hashes collide.
  std::string outline;
  size_t hash = 0;  // Of everything else, inline data included.
};

}  // namespace linalg

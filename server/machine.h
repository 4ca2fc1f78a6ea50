// What this process may use of the machine, which in a container is less than the machine has.
#pragma once

#include <cstdint>

namespace linalg {

int64_t UsableMemoryBytes();
int UsableCores();

}  // namespace linalg

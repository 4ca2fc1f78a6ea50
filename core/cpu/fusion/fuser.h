#pragma once

#include <memory>

#include "core/backend/fusion.h"
#include "core/cpu/thread_pool.h"

namespace linalg::cpu {

// Runs a group tile by tile. The pool's threads share the tiles, and compute them with `serial`, a back end of one
// thread. The pool outlives it.
std::unique_ptr<Fuser> MakeFuser(ThreadPool& pool, std::unique_ptr<Backend> serial);

}  // namespace linalg::cpu

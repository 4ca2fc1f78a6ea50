#include "core/cuda/sparse_solve/cooperative_launch_limiter.h"

#include <chrono>
#include <thread>

#include "core/tensor/error.h"

namespace linalg::cuda {

absl::Status CooperativeLaunchLimiter::Enter(int parts, const KernelCall& call) {
  constexpr std::chrono::microseconds kNap(100);
  constexpr int kNapsBetweenChecks = 10;
  if (parts == 0) return absl::OkStatus();
  std::unique_lock next(door_, std::defer_lock);
  for (int naps = 0; !(next.owns_lock() || next.try_lock()) || free_ < parts; naps = (naps + 1) % kNapsBetweenChecks) {
    if (naps == 0 && call.check_stop != nullptr) LINALG_RETURN_IF_ERROR((*call.check_stop)());
    std::this_thread::sleep_for(kNap);
  }
  free_ -= parts;
  return absl::OkStatus();
}

}  // namespace linalg::cuda

#include "core/engine/plan/cost_model.h"

#include <algorithm>

namespace linalg {
namespace {

constexpr double kBestError = 0.25;  // No device is expected to beat its guess by more.
// Calls that arrive together all find a device cold, so these later ones give the slower device another chance.
constexpr std::array<int64_t, 2> kRetrials = {32, 128};
constexpr double kTrialShare = 0.02;
constexpr size_t kMostKinds = 1 << 14;

}  // namespace

Device CostModel::Choose(const Work& work) {
  const std::lock_guard lock(mutex_);
  const auto found = kinds_.find(work.kind);
  Kind unknown;
  Kind& kind = found == kinds_.end() ? unknown : found->second;
  const auto expected = [&](Device device) { return work.guess(device) * kind.on(device).ExpectedError(); };
  const Device faster = expected(Device::kGpu) < expected(Device::kCpu) ? Device::kGpu : Device::kCpu;
  const Device slower = faster == Device::kGpu ? Device::kCpu : Device::kGpu;
  if (work.guess(slower) * kBestError >= expected(faster)) return faster;

  if (std::count(kRetrials.begin(), kRetrials.end(), ++kind.calls) > 0) return slower;
  kind.spare_seconds += kTrialShare * expected(faster);
  if (kind.spare_seconds < expected(slower) - expected(faster)) return faster;
  kind.spare_seconds = 0;
  return slower;
}

CostModel::History& CostModel::HistoryOf(const Work& work, Device device) {
  // Callers choose the kinds, so there can be any number. Those in use are soon learnt again.
  if (kinds_.size() == kMostKinds) kinds_.clear();
  return kinds_[work.kind].on(device);
}

void CostModel::Note(const Work& work, Device device, double seconds) {
  const std::lock_guard lock(mutex_);
  HistoryOf(work, device).Add(seconds / work.guess(device));
}

void CostModel::NoteUnfinished(const Work& work, Device device, double seconds) {
  const std::lock_guard lock(mutex_);
  History& history = HistoryOf(work, device);
  // Only an overdue call tells anything. It is taken to have been half done.
  if (const double error = seconds / work.guess(device); error > history.ExpectedError()) history.Add(2 * error);
}

}  // namespace linalg

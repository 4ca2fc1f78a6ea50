#include "server/calls/call_account.h"

namespace linalg {
namespace {

std::string_view OperationLabel(const Program& program) {
  if (program.steps.empty()) return "copy";
  return program.steps.size() == 1 ? program.steps[0].operation->name : "program";
}

}  // namespace

void CallAccount::CountReceived(size_t bytes) {
  if (metrics_ != nullptr) metrics_->CountReceived(static_cast<int64_t>(bytes));
}

void CallAccount::CountSent(size_t bytes) {
  if (metrics_ != nullptr) metrics_->CountSent(static_cast<int64_t>(bytes));
}

void CallAccount::CountPaced(Clock::duration wait) {
  if (metrics_ != nullptr) metrics_->CountPaced(wait);
}

void CallAccount::CountProgram(const Program& program, const absl::StatusOr<Outcome>& outcome) {
  if (metrics_ == nullptr) return;
  labels_.operation = OperationLabel(program);
  if (!outcome.ok() || program.dry_run || outcome->replayed) return;
  labels_.device = LabelOf(outcome->device);
  metrics_->CountWork(program, *outcome);
}

void CallAccount::CountAnswer(absl::StatusCode code) {
  if (metrics_ == nullptr) return;
  metrics_->CountCall(labels_, code);
  labels_ = {.method = labels_.method};
}

}  // namespace linalg

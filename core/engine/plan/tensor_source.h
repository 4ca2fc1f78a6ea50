// Turns a caller's description of a tensor into a checked view of its source.
#pragma once

#include "core/engine/plan/plan.h"

namespace linalg {

struct StoredTensor {
  PlannedBuffer buffer;
  View view;
};

// Of inline data or a handle. In a dry run the data may have been left out, or not be written yet.
absl::StatusOr<StoredTensor> FindStored(const TensorSpec& spec, const std::string& owner, ResidentStore& store,
                                        bool dry_run);

// Whether `spec` names the whole of a handle or ref that is `whole`, rather than a view of it.
bool NamesWhole(const TensorSpec& spec, const View& whole);

// The view that `spec` takes of the elements of `whole`, in the order they are stored. `whole` is dense.
absl::StatusOr<View> ViewOfStored(const TensorSpec& spec, const View& whole);

absl::Status CheckSameDType(const TensorSpec& spec, const View& whole);

}  // namespace linalg

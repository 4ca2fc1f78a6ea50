// Turns a caller's description of a tensor into a checked view of its source.
#pragma once

#include "core/engine/program.h"
#include "core/engine/store/resident_store.h"

namespace linalg {

// In a dry run the data may have been left out; `bytes` is then what the view would need.
struct InlineView {
  View view;
  int64_t bytes = 0;
};
absl::StatusOr<InlineView> ViewOfInline(const TensorSpec& spec, const InlineData& data, bool dry_run);

// Whether `spec` names the whole of a handle or ref that is `whole`, rather than a view of it.
bool NamesWhole(const TensorSpec& spec, const View& whole);

// The view that `spec` takes of the elements of `whole`, in the order they are stored. `whole` is dense.
absl::StatusOr<View> ViewOfStored(const TensorSpec& spec, const View& whole);

absl::Status CheckSameDType(const TensorSpec& spec, const View& whole);

struct ResidentView {
  View view;  // Of the bytes in `reach`.
  Range reach;
};

// What `spec` reads of `tensor`, which must have been written unless this is a dry run.
absl::StatusOr<ResidentView> ViewOfResident(const TensorSpec& spec, const ResidentTensor& tensor, bool dry_run);

}  // namespace linalg

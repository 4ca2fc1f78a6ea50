#pragma once

#include <memory>
#include <string>

#include "linalgd/array.h"

namespace linalgd {

namespace internal {
class Lease;
}

// A tensor that stays on one daemon, from Client::Put or from giving a Resident as an output. It serves as an input
// wherever an array does, and calls that use it go to its daemon. Copies and views share the tensor, and the last of
// them to go releases it.
class Resident {
 public:
  // Holds nothing.
  Resident();
  Resident(std::shared_ptr<internal::Lease> lease, linalg::View view)
      : lease_(std::move(lease)), view_(std::move(view)) {}

  bool empty() const { return lease_ == nullptr; }
  DType dtype() const { return view_.dtype; }
  const Dims& shape() const { return view_.shape; }
  // What other clients of the daemon would name it by. Empty if this is.
  std::string handle() const;
  // Of its daemon. Empty if this is.
  std::string address() const;
  bool released() const;

  // Frees the whole tensor now, for all its copies and views. Using one then fails with UNKNOWN_HANDLE.
  void Release() const;

  // Entries [begin, end) of the first axis.
  absl::StatusOr<Resident> Slice(int64_t begin, int64_t end) const;
  // With the last two axes exchanged.
  absl::StatusOr<Resident> Transposed() const;

  const std::shared_ptr<internal::Lease>& lease() const { return lease_; }
  const linalg::View& view() const { return view_; }

 private:
  std::shared_ptr<internal::Lease> lease_;
  linalg::View view_;
};

}  // namespace linalgd

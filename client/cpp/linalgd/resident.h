#pragma once

#include <memory>
#include <string>

#include "linalgd/array.h"

namespace linalgd {

namespace internal {
class Lease;
struct ArrayValue;
}  // namespace internal

// An array that belongs to a client and stays on its daemon: from Client::Put, from giving a Resident as an output, or
// from one of the functions of functions.h, which compute it when it is first needed. It serves as an input wherever an
// array does, and calls that use it go to its daemon. Its elements never change. Copies and views share them, and the
// last to go releases them.
class Resident {
 public:
  // Holds nothing.
  Resident();
  Resident(std::shared_ptr<internal::Lease> lease, linalg::View view);
  Resident(std::shared_ptr<internal::ArrayValue> value, linalg::View view)
      : value_(std::move(value)), view_(std::move(view)) {}
  // What a function gives for arguments that it refuses. Functions pass it on, and calls report it.
  static Resident Refused(absl::Status mistake);

  bool empty() const { return value_ == nullptr; }
  // Why it is empty; or OK.
  absl::Status status() const;
  DType dtype() const { return view_.dtype; }
  const Dims& shape() const { return view_.shape; }
  int64_t rank() const { return std::ssize(view_.shape); }
  int64_t size() const { return view_.count(); }
  // What other clients of the daemon would name it by. Empty unless the daemon holds it.
  std::string handle() const;
  // Of that daemon. Empty likewise.
  std::string address() const;
  bool released() const;

  // Frees the whole tensor now, for all its copies and views. Using one then fails with UNKNOWN_HANDLE. Arrays that
  // still depend on it are computed first.
  void Release() const;

  // Entries [begin, end) of the first axis.
  absl::StatusOr<Resident> Slice(int64_t begin, int64_t end) const;
  // With the last two axes exchanged.
  absl::StatusOr<Resident> Transposed() const;

  // Of one that the daemon holds.
  const std::shared_ptr<internal::Lease>& lease() const;
  const std::shared_ptr<internal::ArrayValue>& value() const { return value_; }
  const linalg::View& view() const { return view_; }

 private:
  std::shared_ptr<internal::ArrayValue> value_;
  linalg::View view_;
  absl::Status mistake_;
};

}  // namespace linalgd

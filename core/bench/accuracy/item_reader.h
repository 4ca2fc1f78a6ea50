// Lets checks read items in a machine's memory, at a small cost whatever their size.
#pragma once

#include <span>
#include <vector>

#include "core/bench/machine.h"
#include "core/verify/matrix.h"

namespace linalg::bench {

class ItemReader {
 public:
  explicit ItemReader(Machine& machine) : machine_(machine) {}
  ItemReader(const ItemReader&) = delete;

  // A small item, or any if `whole`, is copied to the host at once, and a large one row by row as it is read. The
  // matrix lasts as long as this reader.
  verify::Matrix Read(const MatrixBatch& batch, int64_t item, bool whole = false);

  // What has been read means nothing unless this is OK.
  const absl::Status& status() const { return status_; }

 private:
  MatrixBatch OnHost(MatrixBatch item, std::vector<std::byte>& bytes);
  absl::Status Gather(const MatrixBatch& row);
  verify::Line Fetch(const MatrixBatch& row);

  Machine& machine_;
  const verify::Matrix::Fetch fetch_ = [this](const MatrixBatch& row) { return Fetch(row); };
  std::vector<std::vector<std::byte>> copies_;
  std::span<std::byte> gathered_;  // In the machine's memory.
  absl::Status status_;
};

}  // namespace linalg::bench

// Lets checks read items in a machine's memory, at a small cost whatever their size.
#pragma once

#include <span>
#include <vector>

#include "core/bench/machine.h"

namespace linalg::bench {

class ItemReader {
 public:
  explicit ItemReader(Machine& machine) : machine_(machine) {}
  ItemReader(const ItemReader&) = delete;

  // A small item, or any if `whole`, is copied to the host at once, and a large one row by row as it is read. The
  // matrix lasts as long as this reader.
  verify::Matrix Read(const MatrixBatch& batch, int64_t item, bool whole = false) {
    constexpr int64_t kMostCopiedBytes = 1 << 20;
    if (!batch.present) return {};
    const MatrixBatch view = ItemsFrom(batch, item);
    if (!whole && ItemBytes(batch) > kMostCopiedBytes) return {view, batch.dtype, &fetch_};
    return {OnHost(view, copies_.emplace_back()), batch.dtype};
  }

 private:
  MatrixBatch OnHost(MatrixBatch item, std::vector<std::byte>& bytes) {
    bytes.resize(ItemBytes(item));
    machine_.CopyBytes(bytes.data(), item.data, ItemBytes(item));
    item.data = bytes.data();
    return item;
  }

  verify::Line Fetch(const MatrixBatch& row) {
    std::vector<std::byte> bytes(row.cols * SizeOf(row.dtype));
    if (bytes.size() > gathered_.size()) gathered_ = {machine_.Take<std::byte>(std::ssize(bytes)), bytes.size()};
    const MatrixBatch dense = verify::DenseItems(gathered_.data(), row.dtype, {1, row.cols});
    machine_.RunKernel("copy", 1, {AsStored(row)}, {dense});
    return verify::Widen(ConjugatedIf(row.conjugate, OnHost(dense, bytes)));
  }

  Machine& machine_;
  const verify::Matrix::Fetch fetch_ = [this](const MatrixBatch& row) { return Fetch(row); };
  std::vector<std::vector<std::byte>> copies_;
  std::span<std::byte> gathered_;  // In the machine's memory.
};

}  // namespace linalg::bench

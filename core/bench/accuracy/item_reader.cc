#include "core/bench/accuracy/item_reader.h"

#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

constexpr int64_t kMostCopiedBytes = 1 << 20;

MatrixBatch DenseRow(std::byte* data, const MatrixBatch& row) {
  return {data, row.dtype, 1, row.cols, row.cols, row.cols, 1};
}

}  // namespace

verify::Matrix ItemReader::Read(const MatrixBatch& batch, int64_t item, bool whole) {
  if (!batch.present) return {};
  const MatrixBatch view = ItemsFrom(batch, item);
  if (!whole && ItemBytes(batch) > kMostCopiedBytes) return {view, batch.dtype, &fetch_};
  return {OnHost(view, copies_.emplace_back()), batch.dtype};
}

MatrixBatch ItemReader::OnHost(MatrixBatch item, std::vector<std::byte>& bytes) {
  bytes.resize(ItemBytes(item));
  if (status_.ok()) status_ = machine_.CopyBytes(bytes.data(), ItemData(item, 0), ItemBytes(item));
  item.data = bytes.data();
  return item;
}

absl::Status ItemReader::Gather(const MatrixBatch& row) {
  if (const size_t bytes = row.cols * SizeOf(row.dtype); bytes > gathered_.size()) {
    LINALG_ASSIGN_OR_RETURN(std::byte* const larger, machine_.Take(bytes));
    gathered_ = {larger, bytes};
  }
  return machine_.CopyMatrices(DenseRow(gathered_.data(), row), AsStored(row), 1);
}

verify::Line ItemReader::Fetch(const MatrixBatch& row) {
  if (status_.ok()) status_ = Gather(row);
  std::vector<std::byte> bytes;
  return verify::Widen(ConjugatedIf(row.conjugate, OnHost(DenseRow(gathered_.data(), row), bytes)));
}

}  // namespace linalg::bench

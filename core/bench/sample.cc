#include "core/bench/sample.h"

#include <limits>
#include <numeric>

#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

Line Widen(DType dtype, const std::byte* data, int64_t size, bool conjugate) {
  Line line(size);
  WithScalar(dtype, [&]<class T>() {
    for (int64_t i = 0; i < size; ++i) {
      const T value = reinterpret_cast<const T*>(data)[i];
      if constexpr (IsComplex(DTypeOf<T>())) {
        line[i] = conjugate ? std::conj(value) : value;
      } else {
        line[i] = static_cast<double>(value);
      }
    }
  });
  return line;
}

}  // namespace

Indices SpreadIndices(int64_t size, int64_t most, uint64_t seed) {
  Indices indices(std::min(size, most));
  std::iota(indices.begin(), indices.end(), 0);
  if (size <= most) return indices;
  for (int64_t i = 1; i + 1 < most; ++i) {
    const int64_t begin = 1 + (i - 1) * (size - 2) / (most - 2);
    const int64_t end = 1 + i * (size - 2) / (most - 2);
    indices[i] = begin + static_cast<int64_t>(RandomBits(seed, i) % (end - begin));
  }
  indices.back() = size - 1;
  return indices;
}

absl::StatusOr<std::vector<Line>> FetchRows(Machine& machine, const MatrixBatch& batch, int64_t item,
                                            const Indices& rows) {
  const auto size = static_cast<int64_t>(rows.size());
  LINALG_ASSIGN_OR_RETURN(const MatrixBatch gathered,
                          machine.TakeMatrices(batch.dtype, size, 1, batch.cols, Layout::kRowMajor));
  // Neighbouring rows go in one copy.
  for (int64_t first = 0, end = 1; first < size; first = end++) {
    while (end < size && rows[end] == rows[end - 1] + 1) ++end;
    MatrixBatch destination = gathered;
    destination.data = ItemData(gathered, first);
    std::byte* const source = ItemData(batch, item) + rows[first] * batch.row_stride * SizeOf(batch.dtype);
    LINALG_RETURN_IF_ERROR(machine.CopyMatrices(
        destination, {source, batch.dtype, 1, batch.cols, batch.row_stride, batch.row_stride, batch.col_stride},
        end - first));
  }
  const int64_t row_bytes = ItemBytes(gathered);
  LINALG_ASSIGN_OR_RETURN(const Buffer host, AllocateHost(size * row_bytes));
  LINALG_RETURN_IF_ERROR(machine.CopyBytes(host.data(), ItemData(gathered, 0), host.size()));
  std::vector<Line> lines(size);
  for (int64_t i = 0; i < size; ++i)
    lines[i] = Widen(batch.dtype, host.data() + i * row_bytes, batch.cols, batch.conjugate);
  return lines;
}

ItemReader::ItemReader(Machine& machine, const MatrixBatch& batch, int64_t item)
    : machine_(machine), batch_(batch), item_(item), pages_(batch.item_stride / kPageSize + 1) {}

std::complex<double> ItemReader::At(int64_t row, int64_t column) {
  const int64_t position = row * batch_.row_stride + column * batch_.col_stride;
  Line& page = pages_[position / kPageSize];
  if (page.empty() && status_.ok()) {
    const int64_t first = position - position % kPageSize;
    const int64_t size = std::min(kPageSize, batch_.item_stride - first);
    const int64_t width = SizeOf(batch_.dtype);
    std::vector<std::byte> host(size * width);
    status_ = machine_.CopyBytes(host.data(), ItemData(batch_, item_) + first * width, size * width);
    page = Widen(batch_.dtype, host.data(), size, batch_.conjugate);
  }
  return status_.ok() ? page[position % kPageSize] : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace linalg::bench

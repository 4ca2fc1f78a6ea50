// sparse_to_dense and sparse_repack.
#include "core/cpu/array/transform.h"
#include "core/cpu/kernels.h"
#include "core/ops/sparse/sparse.h"

namespace linalg::cpu {
namespace {

// Zeroes each item's result, and then calls put(result, row, column, value) for each entry.
template <class T, class Put>
void PlaceEntries(Team& team, const KernelCall& call, const Put& put) {
  const Pattern pattern = PatternOf(call);
  const CompressedRows& rows = pattern.by_row;
  const double entries_cost = kElementCost * (2.0 * pattern.sources + pattern.rows);
  team.ForEachItem(call.count, PassCost(call.results[0]) + entries_cost, [&](int64_t item, Team& member) {
    const auto values = Matrix<const T>::Item(call.operands[0], item);
    const auto result = Matrix<T>::Item(call.results[0], item);
    Fill(member, result, T(0));
    member.Split(rows.count, 1, entries_cost / rows.count, [&](Interval part, Team&) {
      for (auto row = static_cast<int32_t>(part.begin); row < part.end; ++row) {
        for (int32_t entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry) {
          put(result, row, rows.indices[entry], pattern.ValueOf(entry, values.data, values.row_stride));
        }
      }
    });
  });
}

template <class T>
void ToDense(Team& team, const KernelCall& call) {
  PlaceEntries<T>(team, call,
                  [](Matrix<T> dense, int32_t row, int32_t column, T value) { dense(row, column) = value; });
}

template <class T>
void Repack(Team& team, const KernelCall& call) {
  const Pattern onto = PatternOf(call, 1);
  PlaceEntries<T>(team, call, [&](Matrix<T> values, int32_t row, int32_t column, T value) {
    const int32_t entry = onto.by_row.Find(column, onto.by_row.starts[row], onto.by_row.starts[row + 1]);
    if (entry != kNoIndex) values(onto.PositionOf(entry), 0) = value;
  });
}

const Registration kSparseRepack("sparse_repack", []<class T>() { return Repack<T>; });
const Registration kSparseToDense("sparse_to_dense", []<class T>() { return ToDense<T>; });

}  // namespace
}  // namespace linalg::cpu

// Sparse layouts, as messages describe them.
#pragma once

#include "core/sparse/format.h"
#include "linalg/v1/sparse.pb.h"
#include "proto/wire/tensors.h"

namespace linalg::wire {

inline v1::SparseLayout ToProto(const SparseLayout& layout) {
  v1::SparseLayout message;
  message.set_format(static_cast<v1::SparseFormat>(layout.format));
  message.set_index_base(layout.index_base);
  message.set_block_rows(layout.block_rows);
  message.set_block_columns(layout.block_columns);
  message.set_block_layout(ToProto(layout.block_layout));
  return message;
}

inline SparseLayout FromProto(const v1::SparseLayout& message) {
  return {.format = static_cast<SparseFormat>(message.format()),
          .index_base = message.index_base(),
          .block_rows = message.block_rows(),
          .block_columns = message.block_columns(),
          .block_layout = FromProto(message.block_layout())};
}

}  // namespace linalg::wire

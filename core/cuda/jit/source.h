// The text of a group's kernel. It is made of the tables' names and of numbers, and has nothing that a caller wrote.
#pragma once

#include <string>
#include <vector>

#include "core/cuda/jit/layout.h"

namespace linalg::cuda::jit {

inline constexpr const char* kItemsKernel = "Items";
// Only of a group with totals. It has a block for each of their elements, and gets the first kernel's warps as `end`.
inline constexpr const char* kTotalsKernel = "Totals";

// What a launch supplies: the number of items, addresses, long strides and scalars. None of it is in the text.
struct Argument {
  std::optional<size_t> buffer;  // If set, `value` is an offset in bytes from its address.
  int64_t value = 0;
};

struct KernelSource {
  std::string text;
  std::vector<Argument> arguments;
  int64_t totals = 0;
};

KernelSource GenerateSource(const KernelLayout& layout);

}  // namespace linalg::cuda::jit

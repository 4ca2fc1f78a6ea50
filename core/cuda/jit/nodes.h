// What the generator knows of one node, whatever its group.
#pragma once

#include "core/backend/fusion.h"

namespace linalg::cuda::jit {

// Whether generated code can compute the node.
bool IsSupported(const fusion::Node& node);

bool IsDeterminant(const fusion::Node& node);

// A reduction or a product as the device's Contraction sees it.
struct ContractionSizes {
  explicit ContractionSizes(const fusion::Node& node);

  int64_t batch = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
};

// An upper bound for the state of one result of a contraction.
int64_t StateBytes(const fusion::Node& node);

// Of one element, or one term of a contraction, as tuning.h counts.
double ArithmeticCost(const fusion::Node& node);

// Of the node's step by itself: what cuBLAS computes for one item of a product, whose result it pads to a whole tile,
// and the launches that a batch takes beyond the first if its items are not evenly spaced.
double PaddedFlops(const fusion::Node& node);
double ExtraLaunches(const fusion::Node& node);

}  // namespace linalg::cuda::jit

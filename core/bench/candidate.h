// The implementations that are timed against each other.
#pragma once

#include <map>
#include <string>

#include "core/bench/vendors/vendor.h"

namespace linalg::bench {

// One implementation with one problem's data resident.
struct Candidate {
  std::string name;
  // Not timed: puts back the inputs that a run overwrites.
  Launch restore = [](int64_t /*count*/) {};
  Launch run;
  Batches results;  // In the signature's order.
  // Not timed: brings an item's results into our form.
  std::function<void(int64_t item)> finish = [](int64_t /*item*/) {};
};

// The back end's kernel, called once for the whole batch.
Candidate OwnCandidate(Machine& machine, const Problem& problem);

// Gives each of a vendor's routines the same operands in its own layout, and results of its own.
struct VendorCandidates {
  Candidate For(const Routine& routine);

  Machine& machine;
  const Problem& problem;
  Vendor& vendor;
  std::map<Layout, Batches> operands;  // Those converted so far.
};

}  // namespace linalg::bench

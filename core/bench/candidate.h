// The implementations that are timed against each other.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/bench/vendors/vendor.h"

namespace linalg::bench {

// One implementation with one problem's data resident.
struct Candidate {
  std::string name;
  // Not timed: puts back the inputs that a run overwrites.
  std::function<absl::Status(int64_t count)> restore = [](int64_t /*count*/) { return absl::OkStatus(); };
  Launch run;
  Batches results;  // In the signature's order.
};

// The back end's kernel, called once for the whole batch.
absl::StatusOr<Candidate> OwnCandidate(Machine& machine, const Problem& problem);

// Gives each of a vendor's routines the same operands in its own layout, and results of its own.
class VendorCandidates {
 public:
  VendorCandidates(Machine& machine, const Problem& problem, Vendor& vendor)
      : machine_(machine), problem_(problem), vendor_(vendor) {}

  absl::StatusOr<Candidate> For(const Routine& routine);

 private:
  struct Overwritten {
    MatrixBatch copy;
    MatrixBatch original;
  };

  absl::StatusOr<Batches> OperandsIn(Layout layout);
  // Puts copies in the job for what the routine overwrites.
  absl::StatusOr<std::vector<Overwritten>> MakeCopies(const Routine& routine, VendorJob& job);

  Machine& machine_;
  const Problem& problem_;
  Vendor& vendor_;
  std::map<Layout, Batches> operands_;
};

}  // namespace linalg::bench

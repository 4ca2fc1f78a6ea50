#pragma once

#include <memory>
#include <optional>

#include "core/engine/admission/quotas.h"
#include "core/engine/admission/resources.h"
#include "core/engine/program_limits.h"
#include "core/engine/store/resident_store.h"
#include "core/sparse/conversion.h"

namespace linalg {

// The work on sparse patterns, whose sizes depend on their data and so cannot be planned. It is done on the host, on
// the caller's thread.
//
// Each piece takes working memory, and gives it back before the call waits for any more. What it leaves for the rest of
// the call is charged as resident, since that share never waits.
class PatternAnalyzer {
 public:
  PatternAnalyzer(const Caller& caller, const Resources& resources, const ProgramLimits& limits, ResidentStore& store,
                  Quotas& quotas)
      : caller_(caller), resources_(resources), limits_(limits), store_(store), quotas_(quotas) {}

  // A tensor with `pattern` set, which has no handle yet.
  absl::StatusOr<std::shared_ptr<ResidentTensor>> Analyze(const PatternSpec& spec, std::optional<Device> device) const;

  // The result's arrays are inline data that it owns.
  absl::StatusOr<PatternSpec> Convert(const ResidentTensor& analysis, const ConversionTarget& target) const;

 private:
  struct IndexSource;

  absl::StatusOr<IndexSource> Resolve(const TensorSpec& spec) const;
  absl::StatusOr<Buffer> ReadDensely(const IndexSource& source) const;
  absl::StatusOr<Buffer> BytesOnHost(const ResidentTensor& tensor, Range range) const;
  absl::StatusOr<std::shared_ptr<ResidentTensor>> AllocateVector(DType dtype, int64_t size,
                                                                 std::optional<Device> device) const;
  absl::StatusOr<Reservation> ReserveWorking(int64_t bytes) const;
  absl::StatusOr<StreamPool::Lease> StreamFor(Device device, int64_t bytes) const;

  const Caller& caller_;
  const Resources& resources_;
  const ProgramLimits& limits_;
  ResidentStore& store_;
  Quotas& quotas_;
};

}  // namespace linalg

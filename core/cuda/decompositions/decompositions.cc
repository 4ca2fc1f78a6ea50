// standard_eigh, square_svd and householder_qr.
#include <optional>

#include "core/cuda/cusolver/plans.h"
#include "core/cuda/cusolver/tuning.h"
#include "core/cuda/decompositions/launchers.h"
#include "core/cuda/decompositions/tuning.h"
#include "core/cuda/operations.h"

namespace linalg::cuda {
namespace {

template <bool kSvd>
class SpectrumPlan {
 public:
  SpectrumPlan(const KernelCall& call, Scratch& scratch, const Device& device, Solvers& solvers)
      : call_(call), problems_(ProblemsOf(call)) {
    const int64_t n = problems_.a.rows;
    const DType dtype = problems_.a.dtype;
    if (n <= (kSvd ? tuning::LargestTinySvd : tuning::LargestTinyEigh)(SizeOf(dtype))) return;
    if (SuitsOwnKernels(device)) {
      reduced_.emplace(problems_, scratch, device.shared_bytes());
    } else {
      vendor_.emplace(call, scratch, solvers);
    }
  }

  absl::Status Run(CudaStream& stream) const {
    if (vendor_) return vendor_->Run(stream);
    if (!reduced_) return Check((kSvd ? LaunchTinySvd : LaunchTinyEigh)(stream, problems_));
    for (const auto launch : {kSvd ? LaunchBidiagonalize : LaunchTridiagonalize, LaunchIterate}) {
      LINALG_RETURN_IF_ERROR(Check(launch(stream, problems_, *reduced_)));
      if (problems_.n() > tuning::kLargestBriefSpectrum) LINALG_RETURN_IF_ERROR(stream.Checkpoint(call_));
    }
    return Check(LaunchRotate(stream, problems_, *reduced_));
  }

 private:
  bool SuitsOwnKernels(const Device& device) const {
    const int64_t n = problems_.a.rows;
    const DType dtype = problems_.a.dtype;
    if (n > tuning::kLargestOwnSpectrum) return false;
    if (kSvd && RealDTypeOf(dtype) == DType::kFloat64) return tuning::BeatsLoopOfSvds(call_.count, n);
    Scratch measured(nullptr);
    if (!Reduced(problems_, measured, device.shared_bytes()).layout.is_shared) return kSvd && call_.count >= 2 * n;
    const bool is_float_eigh = !kSvd && dtype == DType::kFloat32;
    return tuning::BeatsBatchedSolver(
        call_.count, n, is_float_eigh ? tuning::kLargestQuickBatchedFloatEigh : tuning::kLargestQuickBatchedEigh);
  }

  static SpectrumProblems ProblemsOf(const KernelCall& call) {
    const auto results = call.results;
    if (kSvd) return {call.count, call.operands[0], results[1], results[2].Transposed(), results[0], results[3]};
    return {call.count, call.operands[0], results[0], results[1], AbsentBatch(), results[2]};
  }

  const KernelCall& call_;
  SpectrumProblems problems_;
  std::optional<Reduced> reduced_;
  std::optional<std::conditional_t<kSvd, VendorSvd, VendorEigh>> vendor_;
};

class QrPlan {
 public:
  QrPlan(const KernelCall& call, Scratch& scratch, const Device& device, Solvers& solvers)
      : problems_{call.count, call.operands[0], call.results[0], call.results[1], call.results[2], call.results[3]} {
    const MatrixBatch& a = problems_.a;
    if (a.rows == a.cols && a.rows <= tuning::LargestTinyQr(SizeOf(a.dtype))) return;
    if (tuning::SuitsOwnQr(call.count, a.rows, std::max(a.cols, problems_.q.cols), std::min(a.rows, a.cols))) {
      layout_ = QrLayout(problems_, device.shared_bytes());
      work_ = scratch.Take<std::byte>(layout_->is_shared ? 0 : call.count * layout_->item_stride * SizeOf(a.dtype));
    } else {
      vendor_.emplace(call, scratch, solvers);
    }
  }

  absl::Status Run(CudaStream& stream) const {
    if (vendor_) return vendor_->Run(stream);
    return Check(layout_ ? LaunchTeamQr(stream, problems_, *layout_, work_) : LaunchTinyQr(stream, problems_));
  }

 private:
  QrProblems problems_;
  std::optional<TeamLayout> layout_;
  std::byte* work_ = nullptr;
  std::optional<VendorQr> vendor_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<SpectrumPlan</*kSvd=*/false>>("standard_eigh", registry.device, registry.solvers);
  registry.Add<SpectrumPlan</*kSvd=*/true>>("square_svd", registry.device, registry.solvers);
  registry.Add<QrPlan>("householder_qr", registry.device, registry.solvers);
});

}  // namespace
}  // namespace linalg::cuda

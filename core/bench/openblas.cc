// The baseline on the CPU: a loop over the batch, on one thread.
#include <dlfcn.h>

#include <cstdlib>

#include "core/bench/contender.h"
#include "core/tensor/error.h"

namespace linalg::bench {
namespace {

template <class Function>
absl::StatusOr<Function*> Find(void* library, const std::string& name) {
  void* symbol = dlsym(library, name.c_str());
  if (symbol == nullptr) return Error(Reason::kInternal, "OpenBLAS has no {}", name);
  return reinterpret_cast<Function*>(symbol);
}

char PrefixOf(DType dtype) {
  if (IsComplex(dtype)) return dtype == DType::kComplex64 ? 'c' : 'z';
  return dtype == DType::kFloat32 ? 's' : 'd';
}

absl::StatusOr<Contender> GesvLoop(void* library, const Machine& machine, const Problem& problem) {
  using Gesv =
      void(const int* n, const int* nrhs, void* a, const int* lda, int* ipiv, void* b, const int* ldb, int* info);
  LINALG_ASSIGN_OR_RETURN(Gesv* const gesv,
                          Find<Gesv>(library, fmt::format("{}gesv_", PrefixOf(problem.binding.dtype))));
  LINALG_ASSIGN_OR_RETURN(Contender contender, InPlaceContender(machine, problem));
  LINALG_ASSIGN_OR_RETURN(const Array info, machine.Allocate(View::Dense(DType::kInt32, {problem.count()})));
  contender.results = {contender.overwritten[1], info};
  contender.run = [gesv, a = contender.overwritten[0], b = contender.overwritten[1], info] {
    const int64_t count = b.view.shape[0];
    const int n = b.view.shape[1];
    const int right_hand_sides = b.view.shape[2];
    const int64_t a_bytes = a.view.bytes() / count;
    const int64_t b_bytes = b.view.bytes() / count;
    std::vector<int> pivots(n);
    for (int64_t t = 0; t < count; ++t) {
      gesv(&n, &right_hand_sides, a.data.data() + t * a_bytes, &n, pivots.data(), b.data.data() + t * b_bytes, &n,
           reinterpret_cast<int*>(info.data.data()) + t);
    }
    return absl::OkStatus();
  };
  return contender;
}

}  // namespace

absl::StatusOr<Vendor> LoadOpenBlas() {
  // Read as the library loads. Set any later, idle workers would already be spinning.
  setenv("OPENBLAS_NUM_THREADS", "1", /*overwrite=*/1);
  void* library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return Error(Reason::kInternal, "{}", dlerror());
  LINALG_ASSIGN_OR_RETURN(const auto config, Find<const char*()>(library, "openblas_get_config"));
  LINALG_ASSIGN_OR_RETURN(const auto core, Find<const char*()>(library, "openblas_get_corename"));
  LINALG_ASSIGN_OR_RETURN(const auto set_threads, Find<void(int)>(library, "openblas_set_num_threads"));
  set_threads(1);  // An OpenMP build ignores the variable.
  const char* forced = std::getenv("OPENBLAS_CORETYPE") != nullptr ? ", as OPENBLAS_CORETYPE demands" : "";
  return Vendor{
      fmt::format("a loop of gesv on one thread; {}; kernels for {}{}", config(), core(), forced),
      [library](const Machine& machine, const Problem& problem) { return GesvLoop(library, machine, problem); }};
}

}  // namespace linalg::bench

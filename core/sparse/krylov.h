// CG and BiCGSTAB, written once for every back end. Also included by .cu files, so this header stays C++17.
//
// A System is one column of one item, scaled so that b's largest part is near 1. All the threads that share it make
// every call together, and all get the same scalars. It offers:
//
//   Scalar                             double, or a complex double; sums are accumulated in it
//   Ratio(a, b), Product(a, b), RealPart(a), Real(a), IsUsable(a)    on Scalars; usable is finite and not zero
//   Residual()                         sets r = b - A x, computed in Scalars from x as it will be returned; gives |r|^2
//   Multiply(out, in)                  out = A in
//   Precondition(out, in)              out = M^-1 in
//   Copy(out, in)
//   AddScaled(out, u, alpha, v)        out = u + alpha v, where `out` may be either operand
//   Step(alpha, direction, image)      x += alpha direction, r -= alpha image
//   SubtractScaled(out, u, alpha, v)
//   Dot(u, v)                          u^H v
//   Dots(u, v, w, z)                   u^H v and w^H z, as `first` and `second`
//   Proceed()                          false once the caller has given up, or it is time to pause
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define LINALG_KERNEL_CODE __device__
#else
#define LINALG_KERNEL_CODE
#endif

namespace linalg::krylov {

// A System's vectors. CG uses the first five.
enum Vector : uint8_t { kX, kResidual, kDirection, kImage, kPreconditioned, kShadow, kSecondImage, kVectorCount };

struct Goal {
  double squared_residual = 0;  // rtol^2 |b|^2.
  int32_t max_iterations = 0;
};

struct Progress {
  double squared_residual = 0;  // The true one.
  int32_t iterations = 0;
};

// All that a solve keeps besides its vectors.
template <class Scalar>
struct State {
  Progress progress;
  Scalar rho{};
  double best = 0;  // Of the true squared residuals.
  int32_t idle_restarts = 0;
  int32_t restarted_at = 0;
  bool under_way = false;
};

// A method's Begin() starts from the true residual in `progress`, and gives rho. Its Iterate() returns false once its
// own recurrence for the residual meets the goal or breaks down.

struct Cg {
  template <class System>
  LINALG_KERNEL_CODE static auto Begin(System& system, Progress /*progress*/) {
    system.Precondition(kDirection, kResidual);
    return system.Dot(kResidual, kDirection);
  }

  template <class System>
  LINALG_KERNEL_CODE static bool Iterate(System& system, Goal goal, Progress& progress, typename System::Scalar& rho) {
    system.Multiply(kImage, kDirection);
    const auto alpha = System::Ratio(rho, system.Dot(kDirection, kImage));
    if (!System::IsUsable(alpha)) return false;
    ++progress.iterations;
    system.Step(alpha, kDirection, kImage);
    system.Precondition(kPreconditioned, kResidual);
    const auto dots = system.Dots(kResidual, kResidual, kResidual, kPreconditioned);
    const auto beta = System::Ratio(dots.second, rho);
    if (System::RealPart(dots.first) <= goal.squared_residual || !System::IsUsable(beta)) return false;
    rho = dots.second;
    system.AddScaled(kDirection, kPreconditioned, beta, kDirection);
    return true;
  }
};

// Preconditioned on the right, so that the recurrence follows the residual itself.
struct Bicgstab {
  template <class System>
  LINALG_KERNEL_CODE static auto Begin(System& system, Progress progress) {
    system.Copy(kShadow, kResidual);
    system.Copy(kDirection, kResidual);
    return System::Real(progress.squared_residual);
  }

  template <class System>
  LINALG_KERNEL_CODE static bool Iterate(System& system, Goal goal, Progress& progress, typename System::Scalar& rho) {
    system.Precondition(kPreconditioned, kDirection);
    system.Multiply(kImage, kPreconditioned);
    const auto alpha = System::Ratio(rho, system.Dot(kShadow, kImage));
    if (!System::IsUsable(alpha)) return false;
    ++progress.iterations;
    system.Step(alpha, kPreconditioned, kImage);

    // If that half step was exact, omega is 0 / 0.
    system.Precondition(kPreconditioned, kResidual);
    system.Multiply(kSecondImage, kPreconditioned);
    const auto fit = system.Dots(kSecondImage, kResidual, kSecondImage, kSecondImage);
    const auto omega = System::Ratio(fit.first, fit.second);
    if (!System::IsUsable(omega)) return false;
    system.Step(omega, kPreconditioned, kSecondImage);

    const auto dots = system.Dots(kResidual, kResidual, kShadow, kResidual);
    const auto beta = System::Product(System::Ratio(dots.second, rho), System::Ratio(alpha, omega));
    if (System::RealPart(dots.first) <= goal.squared_residual || !System::IsUsable(beta)) return false;
    rho = dots.second;
    system.SubtractScaled(kDirection, kDirection, omega, kImage);
    system.AddScaled(kDirection, kResidual, beta, kDirection);
    return true;
  }
};

// Iterates from the guess in kX. The recurrences drift from the true residual, so only the true one ends the solve,
// and the method restarts from it for as long as that helps. It has converged if `state.progress` meets the goal.
//
// Returns false if the system did not Proceed(). Called again with the same state and vectors, it goes on as if it had.
template <class Method, class System>
LINALG_KERNEL_CODE bool Solve(System& system, Goal goal, State<typename System::Scalar>& state) {
  constexpr int kMostIdleRestarts = 4;
  constexpr double kLeastGain = 0.8;
  Progress& progress = state.progress;
  if (!state.under_way) {
    progress = {system.Residual(), 0};
    state.best = progress.squared_residual;
    state.idle_restarts = 0;
  }
  while (progress.squared_residual > goal.squared_residual && state.idle_restarts < kMostIdleRestarts) {
    if (!state.under_way) {
      state.restarted_at = progress.iterations;
      state.rho = Method::Begin(system, progress);
      state.under_way = true;
    }
    while (progress.iterations < goal.max_iterations) {
      if (!system.Proceed()) return false;
      if (!Method::Iterate(system, goal, progress, state.rho)) break;
    }
    state.under_way = false;
    if (progress.iterations == state.restarted_at) break;
    progress.squared_residual = system.Residual();
    const bool gained = progress.squared_residual < kLeastGain * state.best;
    state.idle_restarts = gained ? 0 : state.idle_restarts + 1;
    if (gained) state.best = progress.squared_residual;
  }
  return true;
}

}  // namespace linalg::krylov

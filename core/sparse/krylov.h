// CG and BiCGSTAB, written once for every back end. Also included by .cu files.
//
// A System is one column of one item, scaled so that b's largest part is near 1. All the threads that share it make
// every call together, and all get the same scalars. It offers:
//
//   Scalar                             double, or a complex double; sums are accumulated in it
//   Ratio(a, b), Product(a, b), RealPart(a), Real(a), IsUsable(a)    on Scalars; usable is finite and not zero
//   Residual()                         sets r = b - A x, computed in Scalars from x as it will be returned; gives |r|^2
//   AssessRows()                       straight after Residual(): the RowErrors of all rows
//   Multiply(out, in)                  out = A in
//   Precondition(out, in)              out = M^-1 in
//   Copy(out, in), Clear(out)
//   AddScaled(out, u, alpha, v)        out = u + alpha v, where `out` may be either operand
//   Step(alpha, direction, image)      correction += alpha direction, r -= alpha image
//   SubtractScaled(out, u, alpha, v)
//   Dot(u, v)                          u^H v
//   Dots(u, v, w, z)                   u^H v and w^H z, as `first` and `second`
//   Proceed()                          false once the caller has given up, or it is time to pause
#pragma once

#include <cmath>
#include <cstdint>

#include "core/tensor/host_device.h"

namespace linalg::krylov {

// A System's vectors. CG uses the first six. Steps add up in kCorrection, which joins x at the next restart: added one
// by one, their rounding errors would leave a residual above a direct solve's.
enum Vector : uint8_t {
  kX,
  kCorrection,
  kResidual,
  kDirection,
  kImage,
  kPreconditioned,
  kShadow,
  kSecondImage,
  kVectorCount
};

struct Goal {
  // A negative `rtol` is an absent one, which asks for a small componentwise backward error instead.
  double rtol = -1;
  double squared_norm = 0;  // Of b.
  double epsilon = 0;       // Of the vectors' type.
  int32_t max_iterations = 0;
};

// How the residual compares, row by row, with what rounding leaves of a direct solve's. Both are maxima over rows.
struct RowErrors {
  // Sums over one row, in which a modulus is |re| + |im|.
  struct Row {
    double residual = 0;
    double b = 0;
    double products = 0;  // Of |A| |x|.
    double norm = 0;      // Of |A|.
    int32_t entries = 0;
  };

  // Components of x far below its largest need not be right to every digit, as they could not be if they were 0.
  LINALG_HOST_DEVICE void Include(const Row& row, double largest_x, double epsilon) {
    const double size = row.products + row.b + std::sqrt(epsilon) * largest_x * row.norm;
    const double allowed = (4 + std::sqrt(1.0 * row.entries)) * epsilon * size;
    if (row.residual != 0) excess = std::fmax(excess, std::isfinite(size) ? row.residual / allowed : INFINITY);
    // A residual that rivals b, whose largest is near 1, would also pass for another b. So would a row whose terms are
    // so large that b is lost in their sum, which is in double precision.
    excess = std::fmax(excess, 16 * row.residual + (row.b != 0 ? 64 * 0x1p-52 * row.products : 0));
    strictness = std::fmax(strictness, 1 / allowed);
  }

  double excess = 0;      // The residual over what is allowed.
  double strictness = 0;  // The reciprocal of what is allowed.
};

struct Progress {
  double squared_residual = 0;  // The true one.
  double excess = 0;            // At most 1 once the goal is met.
  int32_t iterations = 0;
};

// All that a solve keeps besides its vectors.
template <class Scalar>
struct State {
  LINALG_HOST_DEVICE bool Converged() const { return progress.excess <= 1 && !std::isnan(progress.squared_residual); }

  Progress progress;
  Progress best;
  Scalar rho{};
  double target = 0;  // The squared residual at which the recurrence stops for a look at the true one.
  int32_t idle_restarts = 0;
  int32_t restarted_at = 0;
  bool under_way = false;
};

// A method's Begin() starts from the true residual in `progress`, and gives rho. Its Iterate() returns false once its
// own recurrence for the residual meets the target or breaks down.

struct Cg {
  template <class System>
  LINALG_KERNEL_CODE static auto Begin(System& system, Progress /*progress*/) {
    system.Precondition(kDirection, kResidual);
    return system.Dot(kResidual, kDirection);
  }

  template <class System>
  LINALG_KERNEL_CODE static bool Iterate(System& system, double target, Progress& progress,
                                         typename System::Scalar& rho) {
    system.Multiply(kImage, kDirection);
    const auto alpha = System::Ratio(rho, system.Dot(kDirection, kImage));
    if (!System::IsUsable(alpha)) return false;
    ++progress.iterations;
    system.Step(alpha, kDirection, kImage);
    system.Precondition(kPreconditioned, kResidual);
    const auto dots = system.Dots(kResidual, kResidual, kResidual, kPreconditioned);
    const auto beta = System::Ratio(dots.second, rho);
    if (System::RealPart(dots.first) <= target || !System::IsUsable(beta)) return false;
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
  LINALG_KERNEL_CODE static bool Iterate(System& system, double target, Progress& progress,
                                         typename System::Scalar& rho) {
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
    if (System::RealPart(dots.first) <= target || !System::IsUsable(beta)) return false;
    rho = dots.second;
    system.SubtractScaled(kDirection, kDirection, omega, kImage);
    system.AddScaled(kDirection, kResidual, beta, kDirection);
    return true;
  }
};

// Finds the true residual, how far it is from the goal, and the next target.
template <class System>
LINALG_KERNEL_CODE void Assess(System& system, const Goal& goal, State<typename System::Scalar>& state) {
  Progress& progress = state.progress;
  const double squared_residual = progress.squared_residual = system.Residual();
  if (goal.rtol >= 0) {
    state.target = goal.rtol * goal.rtol * goal.squared_norm;
    progress.excess = squared_residual <= state.target ? 0 : INFINITY;
    return;
  }
  const RowErrors errors = system.AssessRows();
  // A singular system with no solution gets a small backward error too, from a huge x. Its residual gives it away.
  const double largest_residual = std::cbrt(goal.epsilon) * std::sqrt(goal.squared_norm);
  progress.excess = std::fmax(errors.excess, std::sqrt(squared_residual) / largest_residual);
  // A norm within the strictest row's allowance is sure to do. It mostly does to reduce the norm by the excess, with a
  // margin, but not by more than the type's precision, beyond which the recurrence says nothing of the true residual.
  const double sure = std::fmin(1 / errors.strictness, largest_residual);
  const double factor = std::fmax(state.idle_restarts == 0 ? 1 / (8 * progress.excess) : 0, goal.epsilon);
  state.target = std::fmax(sure * sure, factor * factor * squared_residual);
}

// Iterates from the guess in kX. The recurrences drift from the true residual, so only the true one ends the solve,
// and the method restarts from it for as long as that helps. `state` then says whether it has Converged().
//
// Returns false if the system did not Proceed(). Called again with the same state and vectors, it goes on as if it had.
template <class Method, class System>
LINALG_KERNEL_CODE bool Solve(System& system, const Goal& goal, State<typename System::Scalar>& state) {
  constexpr int kMostIdleRestarts = 4;
  constexpr double kLeastGain = 0.8;
  Progress& progress = state.progress;
  Progress& best = state.best;
  if (!state.under_way) {
    progress.iterations = state.idle_restarts = 0;
    Assess(system, goal, state);
    best = progress;
  }
  while (progress.excess > 1 && !std::isnan(progress.squared_residual) && state.idle_restarts < kMostIdleRestarts) {
    if (!state.under_way) {
      state.restarted_at = progress.iterations;
      system.Clear(kCorrection);
      state.rho = Method::Begin(system, progress);
      state.under_way = true;
    }
    while (progress.iterations < goal.max_iterations) {
      if (!system.Proceed()) return false;
      if (!Method::Iterate(system, state.target, progress, state.rho)) break;
    }
    state.under_way = false;
    if (progress.iterations == state.restarted_at) break;
    system.AddScaled(kX, kX, System::Real(1), kCorrection);
    Assess(system, goal, state);
    ++state.idle_restarts;
    if (progress.squared_residual < kLeastGain * best.squared_residual) {
      best.squared_residual = progress.squared_residual;
      state.idle_restarts = 0;
    }
    if (progress.excess < kLeastGain * best.excess) {
      best.excess = progress.excess;
      state.idle_restarts = 0;
    }
  }
  return true;
}

}  // namespace linalg::krylov

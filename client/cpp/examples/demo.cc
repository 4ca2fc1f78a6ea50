// Integrates a stiff reaction system in 100,000 cells, with every linear solve done by linalgd.
//
// The system is HIRES, Schäfer's model of how plants respond to light: eight species, with one fast reaction whose rate
// here differs from cell to cell. The method is the Rosenbrock scheme ROS2, whose two stages share one matrix. So each
// step factors a matrix per cell, leaves the factors on the daemon, and solves with them twice.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <Eigen/Core>
#include <chrono>
#include <numbers>
#include <vector>

#include "linalgd/client.h"

namespace {

constexpr int kSpecies = 8;
using State = Eigen::Matrix<double, kSpecies, 1>;
using Matrix = Eigen::Matrix<double, kSpecies, kSpecies>;

constexpr double kEndTime = 5;
constexpr int kSteps = 40;

// The first-order reactions.
const Matrix kLinear{{-1.71, 0.43, 8.32, 0, 0, 0, 0, 0},   {1.71, -8.75, 0, 0, 0, 0, 0, 0},
                     {0, 0, -10.03, 0.43, 0.035, 0, 0, 0}, {0, 8.32, 1.71, -1.12, 0, 0, 0, 0},
                     {0, 0, 0, 0, -1.745, 0.43, 0.43, 0},  {0, 0, 0, 0.69, 1.71, -0.43, 0.69, 0},
                     {0, 0, 0, 0, 0, 0, -1.81, 0},         {0, 0, 0, 0, 0, 0, 1.81, 0}};
// Species 6 and 8 bind to give species 7.
const State kBinding{0, 0, 0, 0, 0, -1, 1, -1};

struct Cell {
  State Slope(const State& at) const {
    return kLinear * at + binding_rate * at[5] * at[7] * kBinding + 0.0007 * State::Unit(0);
  }
  Matrix Jacobian() const {
    return kLinear + binding_rate * kBinding * (y[7] * State::Unit(5) + y[5] * State::Unit(7)).transpose();
  }

  double binding_rate = 280;
  State y{1, 0, 0, 0, 0, 0, 0, 0.0057};
};

class Integrator {
 public:
  Integrator(linalgd::Client client, size_t cells) : client_(std::move(client)), matrices_(cells), slopes_(cells) {}

  absl::Status Step(std::vector<Cell>& cells, double h) {
    constexpr double kGamma = 1 - 1 / std::numbers::sqrt2;
    for (size_t i = 0; i < cells.size(); ++i) {
      matrices_[i] = Matrix::Identity() - kGamma * h * cells[i].Jacobian();
      slopes_[i] = cells[i].Slope(cells[i].y);
    }
    linalgd::Resident lu;
    linalgd::Resident pivots;
    linalgd::Program first_stage;
    const linalgd::Factors factors = first_stage.LuFactor(matrices_);
    first_stage.Store(factors.lu, lu);
    first_stage.Store(factors.pivots, pivots);
    first_stage.Store(first_stage.LuSolve(factors.lu, factors.pivots, slopes_), k1_);
    LINALG_RETURN_IF_ERROR(Checked(k1_, [&] { return client_.Run(first_stage); }));

    for (size_t i = 0; i < cells.size(); ++i) slopes_[i] = cells[i].Slope(cells[i].y + h * k1_[i]) - 2 * k1_[i];
    LINALG_RETURN_IF_ERROR(Checked(k2_, [&] { return client_.LuSolve(lu, pivots, slopes_, k2_); }));

    for (size_t i = 0; i < cells.size(); ++i) cells[i].y += h * (1.5 * k1_[i] + 0.5 * k2_[i]);
    return absl::OkStatus();
  }

  double seconds_in_calls() const { return in_calls_.count(); }
  double worst_residual() const { return worst_residual_; }
  bool used_gpu() const { return used_gpu_; }

 private:
  // Times a call, and checks every system that it solved.
  template <class Call>
  absl::Status Checked(const std::vector<State>& solutions, Call call) {
    const auto start = std::chrono::steady_clock::now();
    LINALG_ASSIGN_OR_RETURN(const linalgd::Report report, call());
    in_calls_ += std::chrono::steady_clock::now() - start;
    used_gpu_ = used_gpu_ || report.gpu_chunks > 0;
    if (report.failed_items > 0) return absl::UnknownError(fmt::format("{} items failed", report.failed_items));
    for (size_t i = 0; i < solutions.size(); ++i) {
      const double residual = (slopes_[i] - matrices_[i] * solutions[i]).norm() / slopes_[i].norm();
      if (std::isnan(residual) || residual > worst_residual_) worst_residual_ = residual;
    }
    return absl::OkStatus();
  }

  linalgd::Client client_;
  std::vector<Matrix> matrices_;
  std::vector<State> slopes_;
  std::vector<State> k1_;
  std::vector<State> k2_;
  std::chrono::duration<double> in_calls_{0};
  double worst_residual_ = 0;
  bool used_gpu_ = false;
};

// An explicit method needs no linear algebra, but thousands of steps to stay stable.
State RungeKutta(Cell cell) {
  constexpr int kTinySteps = 50'000;
  constexpr double kH = kEndTime / kTinySteps;
  for (int step = 0; step < kTinySteps; ++step) {
    const State k1 = cell.Slope(cell.y);
    const State k2 = cell.Slope(cell.y + kH / 2 * k1);
    const State k3 = cell.Slope(cell.y + kH / 2 * k2);
    cell.y += kH / 6 * (k1 + 2 * k2 + 2 * k3 + cell.Slope(cell.y + kH * k3));
  }
  return cell.y;
}

absl::Status RunDemo(const std::string& server, size_t count) {
  LINALG_ASSIGN_OR_RETURN(const linalgd::Client client, linalgd::Client::Connect(server));
  std::vector<Cell> cells(count);
  for (size_t i = 0; i < count; ++i) cells[i].binding_rate *= std::pow(30, 1.0 * i / count);

  fmt::print("Integrating {} species in {} cells, in {} implicit steps, through {}\n", kSpecies, count, kSteps, server);
  Integrator integrator(client, count);
  const auto time_at = [](int step) { return kEndTime * step * step / (kSteps * kSteps); };
  for (int step = 0; step < kSteps; ++step) {
    LINALG_RETURN_IF_ERROR(integrator.Step(cells, time_at(step + 1) - time_at(step)));
  }

  double worst_error = 0;
  for (size_t i = 0; i < count; i += count / 16 + 1) {
    const State reference = RungeKutta({.binding_rate = cells[i].binding_rate});
    worst_error = std::max(worst_error, (cells[i].y - reference).norm() / reference.norm());
  }
  const size_t solves = count * kSteps * 2;
  fmt::print("  {} solves in {:.2f} s on the {}: {:.1f} million a second\n", solves, integrator.seconds_in_calls(),
             integrator.used_gpu() ? "GPU" : "CPU", solves / integrator.seconds_in_calls() / 1e6);
  fmt::print("  worst |b - Ax| / |b| of any solve:         {:.1e}\n", integrator.worst_residual());
  fmt::print("  worst error against Runge-Kutta, sampled:  {:.1e}\n", worst_error);
  const bool right = integrator.worst_residual() < 1e-12 && worst_error < 2e-3;
  if (!right) return absl::UnknownError("the answer is wrong");
  fmt::print("The answer is right.\n");
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Integrates a stiff reaction system through linalgd, and checks the answer.");
  std::string server = "127.0.0.1:50051";
  size_t cells = 100'000;
  app.add_option("--server", server, "The daemon's address")->capture_default_str();
  app.add_option("--cells", cells, "How many cells")->check(CLI::Range(1, 10'000'000))->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  const absl::Status status = RunDemo(server, cells);
  if (!status.ok()) fmt::print(stderr, "linalg-demo: {}\n", std::string(status.message()));
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "linalg-demo: %s\n", error.what());
  return 1;
}

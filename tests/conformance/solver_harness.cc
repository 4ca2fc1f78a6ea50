#include "tests/conformance/solver_harness.h"

#include <cmath>
#include <stdexcept>
#include <utility>

namespace linalg::conformance {

std::vector<Shapes> EverySmallOrder() {
  std::vector<Shapes> list;
  for (int64_t n = 1; n <= 33; ++n) list.push_back(Shapes::Of(n <= 8 ? 131 : (n <= 16 ? 35 : 11), n, 1 + n % 3));
  return list;
}

std::vector<Shapes> LargeOrders(int64_t largest) {
  std::vector<Shapes> list;
  for (const int64_t n : {47, 64, 65, 96, 130, 257, 601}) {
    if (n <= largest) list.push_back(Shapes::Of(n <= 65 ? 3 : (n <= 130 ? 2 : 1), n, 1 + n % 2));
  }
  return list;
}

std::vector<Shapes> Batches() {
  std::vector<Shapes> list = {
      Shapes::Of(kPastGridLimit, 2, 1), Shapes::Of(67, 33, 1), Shapes::Of(3, 0, 2), Shapes::Of(0, 40, 1), {{0, 0}, {0}},
      {{2, 3, 5, 5}, {2, 3, 5, 2}}};
  for (const int64_t count : kBatchCounts) list.push_back(Shapes::Of(count, count < 33 ? 17 - count % 9 : 3, 1));
  return list;
}

std::vector<Shapes> RightHandSides() {
  std::vector<Shapes> list = {Shapes::Of(2, 2, kPastGridLimit)};
  for (const int64_t n : {1, 3, 9, 32, 33, 65}) {
    list.push_back({{n, n}, {n}});
    for (const int64_t columns : {0, 1, 4, 8, 9, 33, 129}) list.push_back(Shapes::Of(n < 32 ? 5 : 2, n, columns));
  }
  return list;
}

std::vector<Shapes> Broadcasts() {
  std::vector<Shapes> list = {{{2, 2}, {kPastGridLimit, 2, 1}}};
  for (const int64_t n : {1, 5, 17, 40}) {
    list.insert(list.end(), {{{n, n}, {n < 40 ? 19 : 131, n, 1}},
                             {{1, n, n}, {3, n, 2}},
                             {{n, n}, {2, n, 0}},
                             {{5, n, n}, {n}},
                             {{5, n, n}, {n, 9}},
                             {{2, 1, n, n}, {3, n, 1}}});
  }
  return list;
}

std::vector<Shapes> BriefShapes() {
  std::vector<Shapes> list = {Shapes::Of(3, 5, 9), Shapes::Of(2, 33, 129), {{33, 33}, {3, 33, 1}}};
  for (const int64_t n : {2, 4, 7, 12, 16, 23, 32}) list.push_back(Shapes::Of(9, n, 1 + n % 2));
  list.push_back(Shapes::Of(3, 70, 2));
  return list;
}

Sample::Sample(Tensor matrices) : a(std::move(matrices)), infos(Tensor::Full(DType::kInt32, a.batch(), 0)) {}

Sample WithFaults(const std::function<Tensor(const Dims&)>& make, int64_t rows, int64_t cols,
                  const std::vector<Fault>& faults) {
  Sample sample = make({2 * std::ssize(faults) + 1, rows, cols});
  for (int64_t f = 0; f < std::ssize(faults); ++f) {
    Tensor matrix = sample.a.Item(2 * f + 1);
    faults[f].spoil(matrix);
    sample.a.SetItem(2 * f + 1, matrix);
    sample.infos.values[2 * f + 1] = faults[f].info;
  }
  return sample;
}

std::vector<int64_t> FaultPositions(int64_t n) {
  std::vector<int64_t> positions;
  for (int64_t k = 0; k < n; ++k) {
    if (n <= 33 || k % 32 == 0 || k % 32 == 31 || k == 45 || k == n - 1) positions.push_back(k);
  }
  return positions;
}

std::vector<Fault> NotFiniteFaults(DType dtype, int64_t rows, int64_t cols, bool anywhere) {
  std::vector<Fault> faults;
  const auto add = [&](int64_t i, int64_t j, Scalar value) {
    faults.push_back({kInfoNotFinite, [=](Tensor& a) { a.at(0, i, j) = value; }});
  };
  add(0, 0, kInf);
  add(cols / 2, cols / 2, -kInf);
  add(cols - 1, cols - 1, kNan);
  add(rows - 1, cols - 1, kInf);
  add(rows - 1, 0, kNan);
  if (rows > 2) add(rows / 2, (cols - 1) / 3, IsComplex(dtype) ? Scalar(0, kInf) : Scalar(kInf));
  if (anywhere) add(0, cols - 1, kNan);
  // Not finite counts for more than an earlier zero.
  if (rows > 1) {
    faults.push_back({kInfoNotFinite, [](Tensor& a) {
                        for (int64_t i = 0; i < a.rows(); ++i) a.at(0, i, 0) = 0;
                        a.values.back() = kNan;
                      }});
  }
  return faults;
}

std::vector<Fault> ZeroColumnFaults(int64_t n) {
  std::vector<Fault> faults;
  for (const int64_t k : FaultPositions(n)) {
    faults.push_back({static_cast<int32_t>(k + 1), [=](Tensor& a) {
                        for (int64_t i = 0; i < a.rows(); ++i) a.at(0, i, k) = a.at(0, i, n - 1) = 0;
                      }});
  }
  return faults;
}

std::vector<Fault> EliminationFaults(DType dtype, int64_t n) {
  std::vector<Fault> faults = NotFiniteFaults(dtype, n, n, /*anywhere=*/true);
  for (Fault& fault : ZeroColumnFaults(n)) faults.push_back(std::move(fault));
  if (n == 1) return faults;
  faults.push_back({kInfoNotFinite, [=](Tensor& a) {
                      a = Tensor::Diagonal(dtype, a.shape, 1);
                      a.at(0, n - 1, 0) = -1;
                      a.at(0, 0, n - 1) = a.at(0, n - 1, n - 1) = Limits::Of(dtype).max;
                    }});
  return faults;
}

std::array<double, 2> ExtremeScales(DType dtype) {
  const double min_normal = Limits::Of(dtype).min_normal;
  return {min_normal / 256, 1 / min_normal};
}

std::array<double, 2> FarScales(DType dtype) {
  const double small = Limits::Of(dtype).min_normal / Limits::Of(dtype).epsilon * 0x1p16;
  return {small, 1 / small};
}

Verdicts::Verdicts(const Sample& sample, const Dims& other_batch, const Tensor& info)
    : infos_(sample.infos.BroadcastTo(JointShape(sample.a.batch(), other_batch))) {
  EXPECT_TRUE(Matches(info, infos_));
}

Tensor Verdicts::SoundResult(const Tensor& result, const Dims& core, Scalar if_positive) const {
  if (result.shape != Join(infos_.shape, core)) throw std::runtime_error("a result is " + FormatDims(result.shape));
  const Tensor matrices =
      result.Reshaped({std::ssize(infos_.values), core.empty() ? 1 : core[0], core.size() < 2 ? 1 : core[1]});
  const Tensor infos = Select(infos_.Reshaped({matrices.items(), 1, 1}), /*sound=*/false);
  const Tensor failed = Select(matrices, /*sound=*/false);
  const Tensor expected = Tensor::Generate(result.dtype, failed.shape, [&](int64_t t, int64_t, int64_t) {
    return infos.Integer(t) > 0 ? if_positive : Scalar(kNan, kNan);
  });
  EXPECT_TRUE(Matches(failed, expected)) << "of the items that failed";
  return Select(matrices, /*sound=*/true);
}

Tensor Verdicts::SoundSolutions(const Tensor& x, int64_t n, const Tensor& b) const {
  return SoundResult(x, b.shape.size() == 1 ? Dims{n} : Dims{n, b.cols()});
}

Tensor Verdicts::Select(const Tensor& matrices, bool sound) const {
  const int64_t size = matrices.rows() * matrices.cols();
  Tensor selected{matrices.dtype, {0, matrices.rows(), matrices.cols()}, {}};
  for (int64_t t = 0; t < std::ssize(infos_.values); ++t) {
    if ((infos_.Integer(t) == 0) != sound) continue;
    const auto first = matrices.values.begin() + t * size;
    selected.values.insert(selected.values.end(), first, first + size);
    ++selected.shape[0];
  }
  return selected;
}

void SolverConformance::ExpectSolutions(const std::vector<Tensor>& results, const Sample& sample, const Tensor& b) {
  const Verdicts verdicts(sample, b.batch(), results[1]);
  const Tensor x = verdicts.SoundSolutions(results[0], sample.a.cols(), b);
  EXPECT_TRUE(IsSolution(x, verdicts.Sound(sample.a), verdicts.Sound(b)));
}

void SolverConformance::ForEach(const std::vector<Shapes>& list, const std::function<void(const Shapes&)>& body) {
  for (const Shapes& shapes : list) {
    Use(random().Pick(kStorages));
    body(shapes);
  }
}

}  // namespace linalg::conformance

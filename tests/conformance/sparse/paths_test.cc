// Sparse patterns and batches on either side of the sizes at which the GPU changes its kernels or shares them out anew.
#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/conformance/sparse/harness.h"

namespace linalg::conformance {
namespace {

// Row i has the first lengths[i] columns, or every second one if it is odd.
Structure WithRowLengths(const std::vector<int64_t>& lengths) {
  Structure structure{std::ssize(lengths), 2 * std::ranges::max(lengths) + 1};
  for (int64_t row = 0; row < structure.rows; ++row) {
    for (int64_t j = 0; j < lengths[row]; ++j) structure.places.emplace(row, j << row % 2);
  }
  return structure;
}

Structure Transposed(const Structure& structure) {
  Structure transposed{structure.columns, structure.rows};
  for (const auto& [row, column] : structure.places) transposed.places.emplace(column, row);
  return transposed;
}

class SparsePaths : public SparseConformance {
 protected:
  // A case that only the GPU treats differently is too slow to repeat on the CPU.
  static bool OnGpu() { return GetParam().device == Device::kGpu; }

  void ExpectProducts(const Structure& structure, const Dims& batch, int64_t columns) {
    ExpectProduct(Dominant(structure, batch), columns);
    ExpectProduct(Dominant(Transposed(structure), batch), columns, Transpose::kConjugateTranspose);
  }

  void ExpectSolvesAndFactors(const Structure& structure, const Dims& batch, int64_t columns = 1,
                              const Encoding& encoding = {}) {
    const SparseBatch a = Dominant(structure, batch, encoding);
    const Tensor b = Uniform(Join(batch, {structure.rows, columns}));
    for (const Triangle triangle : {Triangle::kLower, Triangle::kUpper}) {
      ExpectTriangularSolve(a, b, {triangle, /*unit_diagonal=*/false, random().Pick(kTransposes), 0});
    }
    ExpectIlu0(a);
    ExpectIc0(Hermitian(structure, batch, encoding));
  }
};

TEST_P(SparsePaths, RowsAroundTheLengthOfASegment) {
  std::vector<int64_t> gaps(2 * kSegmentLength + 40);
  gaps[kSegmentLength] = gaps[kSegmentLength + 2] = 3;
  for (const std::vector<int64_t>& lengths :
       {{128, 129, 0, 160, 161, 255, 1, 256, 0, 257, 0, 2, 512, 513, 7, 8, 9, 0, 8300, 1},
        std::vector<int64_t>(kSegmentLength + 1, 1),
        gaps}) {
    for (const Storage storage : kStorages) {
      Use(storage);
      for (const int64_t columns : {1, 3, 4}) ExpectProducts(WithRowLengths(lengths), {columns == 3 ? 1 : 2}, columns);
    }
  }
}

TEST_P(SparsePaths, TinyItemsShareASegmentAndGiveTheBitsTheyWouldAlone) {
  for (const std::vector<int64_t>& lengths :
       {std::vector<int64_t>{1}, {8}, {4, 0, 5}, {30, 2, 41, 12}, {64, 64}, {64, 65}, std::vector<int64_t>(100, 1)}) {
    const SparseBatch a = Dominant(WithRowLengths(lengths), {37});
    Tensor b = Uniform({37, a.pattern.structure.columns, 1});
    b.SetItem(0, Full({b.rows(), 1}, kNan));
    const Tensor all = Run(OperationNamed("sparse_gemm"), a, {b})[0];
    for (const int64_t item : {1, 36}) {
      const auto first = a.values.values.begin() + item * a.pattern.stored();
      const SparseBatch alone = a.With(Of({a.pattern.stored()}, {first, first + a.pattern.stored()}));
      EXPECT_TRUE(IsSparseProduct(all.Item(item), 1, alone, Transpose::kNone, b.Item(item), 0, std::nullopt));
      EXPECT_TRUE(Matches(all.Item(item), Run(OperationNamed("sparse_gemm"), alone, {b.Item(item)})[0]));
    }
  }
}

// Items that share their values are cheap to make in the numbers that this takes.
TEST_P(SparsePaths, WarpsTakeRunsOfItems) {
  const int64_t items = OnGpu() ? 20'011 : 11;
  const SparseBatch a = Dominant(WithRowLengths({300, 0, 130, 130, 130}), {});
  const Tensor distinct = Uniform({7, a.pattern.structure.columns, 1});
  const Tensor b = Tensor::Generate(dtype(), {items, distinct.rows(), 1},
                                    [&](int64_t item, int64_t row, int64_t) { return distinct.at(item % 7, row, 0); });
  const Tensor few = Run(OperationNamed("sparse_gemm"), a, {distinct})[0];
  EXPECT_TRUE(IsSparseProduct(few, 1, a, Transpose::kNone, distinct, 0, std::nullopt));
  const auto repeated = [&](int64_t item, int64_t row, int64_t) { return few.at(item % 7, row, 0); };
  EXPECT_TRUE(
      Matches(Run(OperationNamed("sparse_gemm"), a, {b})[0], Tensor::Generate(dtype(), {items, 5, 1}, repeated)));
}

TEST_P(SparsePaths, SumsOfEveryNumberOfLanes) {
  for (const int64_t half_width : {2, 3, 6, 7, 18, 33, 66})
    ExpectSolvesAndFactors(Structure::Banded(150, half_width), {});
  for (const int64_t order : {257, 258}) ExpectSolvesAndFactors(Structure::Arrow(order + 9, order - 1), {2}, 3);
}

TEST_P(SparsePaths, FactorsOfLongRows) {
  for (const int64_t order : {176, 177}) {
    Structure structure = Structure::Regular(order, 40, random());
    structure.places.merge(Structure::Arrow(order, order / 2).places);
    ExpectSolvesAndFactors(structure, {});
  }
  ExpectSolvesAndFactors(Structure::Regular(1200, 15, random()), {2}, 1, {.untidy = true});
  ExpectConvergence(Hermitian(Structure::Regular(90, 12, random()), {2}), Uniform({2, 90, 1}), IterativeMethod::kCg,
                    Preconditioner::kIc0);
}

TEST_P(SparsePaths, SingularitiesOfLongRows) {
  Structure structure = Structure::Banded(60, 12);
  std::erase_if(structure.places, [](Place place) { return (place.first < 30) != (place.second < 30); });
  for (const Operation* operation : {&OperationNamed("ilu0"), &OperationNamed("ic0")}) {
    SparseBatch a = Hermitian(structure, {3});
    a.Set(0, {30, 30}, 0);
    a.Set(1, {50, 45}, kNan);
    const std::vector<Tensor> results = Run(*operation, a);
    EXPECT_TRUE(Matches(results[1], Integers({3}, {31, -1, 0})));
    EXPECT_TRUE(Matches(results[3], Integers({3}, {30, -1, -1})));

    Structure lacking = structure;
    lacking.places.erase({7, 7});
    lacking.places.erase({59, 59});
    const std::vector<Tensor> both =
        Run(*operation, SparseBatch::Generate(Encode(lacking), dtype(), {}, [](int64_t, int64_t row, int64_t column) {
          return row != column ? 0.5 : row == 30 ? 0 : 20;
        }));
    for (const auto& [report, row] : {std::pair{1, 8}, {2, 7}, {3, 30}}) EXPECT_EQ(both[report].Integer(0), row);
  }
}

TEST_P(SparsePaths, TeamsOfEverySize) {
  constexpr Encoding kUntidy{.untidy = true};
  ExpectSolvesAndFactors(Structure::Regular(3000, 4, random()), {3}, 2, kUntidy);
  ExpectSolvesAndFactors(Structure::Grid(4), {}, 700);
  if (!OnGpu()) return;
  ExpectSolvesAndFactors(Structure::Regular(100, 4, random()), {900}, 1, kUntidy);
  ExpectSolvesAndFactors(Structure::Grid(3), {4000}, 1, kUntidy);
  ExpectSolvesAndFactors(Structure::Regular(40'000, 3, random()), {});
}

// The GPU marks what it has yet to compute with this NaN.
TEST_P(SparsePaths, ANanOfAllOnesIsAValueLikeAnyOther) {
  const double all_ones = std::bit_cast<double>(int64_t{-1});
  Tensor b = Uniform({40, 1});
  b.values[20] = IsComplex(dtype()) ? Scalar(all_ones, all_ones) : all_ones;
  const std::vector<Tensor> results =
      Run(OperationNamed("sparse_triangular_solve"), Dominant(Structure::Banded(40, 1), {}), {b},
          Attributes().Set("unit_diagonal", true));
  EXPECT_EQ(results[1].Integer(0), 0);
  for (int64_t i = 0; i < 40; ++i) EXPECT_EQ(std::isnan(results[0].values[i].real()), i >= 20) << i;
}

TEST_P(SparsePaths, IterationsInAndOutOfSharedMemory) {
  for (const auto& [order, half_width] : {std::pair{100, 30}, {200, 28}, {700, 1}, {1500, 1}, {3000, 1}, {4500, 1}}) {
    Use(random().Pick(kStorages));
    ExpectConvergence(Hermitian(Structure::Banded(order, half_width), {2}, {.untidy = random().OneIn(2)}),
                      Uniform({2, order, 1}), IterativeMethod::kCg, Preconditioner::kJacobi);
  }
  ExpectConvergence(Dominant(Structure::Arrow(300, 7), {2}), Uniform({2, 300, 1}), IterativeMethod::kBicgstab,
                    Preconditioner::kIlu0);
}

TEST_P(SparsePaths, ColumnsAreDealtToTeamsThatReportTogether) {
  const SparseBatch a = Dominant(Structure::Grid(3), {2});
  Tensor b = Uniform({2, 9, 1100});
  ExpectConvergence(a, b, IterativeMethod::kBicgstab, Preconditioner::kIlu0);
  b.at(1, 4, 1099) = kInf;
  const std::vector<Tensor> results =
      Run(OperationNamed("iterative_solve"), a, {b}, Attributes().Set("max_iterations", 1));
  EXPECT_TRUE(Matches(results[1], Integers({2}, {-2, -1})));
  EXPECT_TRUE(Matches(results[2], Integers({2}, {1, 0})));
  EXPECT_TRUE(Matches(results[0].Item(1), Full({9, 1100}, {kNan, kNan})));
}

INSTANTIATE_TEST_SUITE_P(, SparsePaths, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

// sparse_triangular_solve, ilu0 and ic0.
#include <algorithm>
#include <cmath>

#include "tests/conformance/sparse/harness.h"

namespace linalg::conformance {
namespace {

constexpr Encoding kFromOne{.layout = {.index_base = 1}};

class SparseTriangular : public SparseConformance {
 protected:
  TriangularSettings AnySettings(bool unit = false) {
    return {random().OneIn(2) ? Triangle::kLower : Triangle::kUpper, unit, random().Pick(kTransposes), 0};
  }

  void ExpectAllThree(const Structure& structure, const Dims& batch, const Encoding& encoding = {}) {
    const SparseBatch a = Dominant(structure, batch, encoding);
    ExpectTriangularSolve(a, Uniform(Join(batch, {structure.rows, random().Between(1, 2)})), AnySettings());
    ExpectIlu0(a);
    ExpectIc0(Hermitian(structure, batch, encoding));
  }

  // With a b of ones for the solve.
  std::vector<Tensor> RunAny(const Operation& operation, const SparseBatch& a, const Attributes& attributes = {}) {
    if (&operation != &OperationNamed("sparse_triangular_solve")) return Run(operation, a, {}, attributes);
    return Run(operation, a, {Full({a.pattern.structure.rows}, 1)}, attributes);
  }

  // `reports` are info, symbolic_row and numeric_row.
  void ExpectReports(const Operation& operation, const SparseBatch& a, const std::array<int, 3>& reports,
                     const Attributes& attributes = {}) {
    const std::vector<Tensor> results = RunAny(operation, a, attributes);
    for (size_t i = 0; i < reports.size(); ++i) EXPECT_EQ(results[1 + i].Integer(0), reports[i]) << "report " << i;
    for (const Scalar value : results[0].values) ASSERT_EQ(std::isnan(value.real()), reports[0] != 0);
  }

  static std::array<const Operation*, 3> AllThree() {
    return {&OperationNamed("sparse_triangular_solve"), &OperationNamed("ilu0"), &OperationNamed("ic0")};
  }
};

TEST_P(SparseTriangular, EveryEncoding) {
  ForEach(AllEncodings(),
          [&](const Encoding& encoding) { ExpectAllThree(Structure::Regular(11, 3, random()), {2}, encoding); });
}

TEST_P(SparseTriangular, EverySettingAndBroadcast) {
  UseResidentOperands();
  for (const Triangle triangle : {Triangle::kLower, Triangle::kUpper}) {
    for (const Transpose trans : kTransposes) {
      for (const bool unit : {false, true}) {
        Use(random().Pick(kStorages));
        const Dims batch = random().Batch();
        const Structure structure =
            unit ? Structure::Scattered(37, 37, 4, random()) : Structure::Regular(37, 4, random());
        ExpectTriangularSolve(Dominant(structure, random().Narrowed(batch), random().Pick(FewEncodings())),
                              Uniform(Join(random().Narrowed(batch), {37, random().Pick(kFewSizes)})),
                              {triangle, unit, trans, 0});
      }
    }
  }
}

TEST_P(SparseTriangular, EveryBatchCount) {
  for (const int64_t count : kBatchCounts) ExpectAllThree(Structure::Regular(9, 3, random()), {count});
}

TEST_P(SparseTriangular, PatternsOfEveryKind) {
  for (const Structure& structure :
       {Structure::Banded(0, 0), Structure::Banded(1, 0), Structure::Banded(70, 70), Structure::Banded(3000, 1),
        Structure::Regular(300, 20, random()), Structure::Arrow(3000, 0), Structure::Arrow(3000, 2999)}) {
    ExpectAllThree(structure, {2});
  }
}

TEST_P(SparseTriangular, OneLargeMatrixAndManySmall) {
  ExpectAllThree(Structure::Grid(120), {});
  ExpectAllThree(Structure::Banded(1, 0), {kPastGridLimit});
}

TEST_P(SparseTriangular, TheThreeSingularities) {
  for (const int base : {0, 1}) {
    const Encoding encoding = base == 1 ? kFromOne : Encoding();
    ExpectReports(OperationNamed("ilu0"), Written(2, {kNan, 1, 1, kNan}, encoding), {1, base, -1});
    ExpectReports(OperationNamed("ilu0"), Written(2, {1, 1, 1, 1}, encoding), {2, -1, 1 + base});
    ExpectReports(OperationNamed("ic0"), Written(2, {1, 2, 2, 1}, encoding), {2, -1, 1 + base});
  }
}

TEST_P(SparseTriangular, BothKindsAreReportedAndInfoIsTheFirst) {
  for (const Operation* operation : AllThree()) {
    ExpectReports(*operation, Written(3, {1, kNan, kNan, kNan, kNan, kNan, kNan, kNan, 0}), {2, 1, 2});
    ExpectReports(*operation, Written(3, {1, kNan, kNan, kNan, 0, kNan, kNan, kNan, kNan}), {2, 2, 1});
  }
}

TEST_P(SparseTriangular, ToleranceIsInclusive) {
  const SparseBatch a = Written(2, {1, kNan, kNan, 0.25});
  for (const Operation* operation : AllThree()) {
    ExpectReports(*operation, a, {2, -1, 1}, Attributes().Set("tolerance", 0.25));
    ExpectReports(*operation, a, {0, -1, -1}, Attributes().Set("tolerance", 0.24));
  }
}

TEST_P(SparseTriangular, BlockFormatsCountBlockRows) {
  for (const SparseFormat format : {SparseFormat::kBsr, SparseFormat::kBlockedEll}) {
    const Encoding encoding{.layout = {.format = format, .index_base = 1, .block_rows = 2}};
    SparseBatch a = Hermitian(Structure::Banded(8, 0), {}, encoding);
    a.Set(0, {5, 5}, 0);
    for (const Operation* operation : AllThree()) ExpectReports(*operation, a, {3, -1, 3});
  }
}

TEST_P(SparseTriangular, AFlaggedItemAffectsNoOther) {
  for (const int64_t order : {12, 2500}) {
    const SparseBatch sound = Hermitian(Structure::Banded(order, 2), {5});
    SparseBatch a = sound;
    for (const int64_t column : {order - 3, order - 2, order - 1}) a.Set(1, {order - 1, column}, 0);
    a.Set(3, {4, 4}, kInf);
    a.Set(4, {7, 6}, kNan);
    for (const Operation* operation : AllThree()) {
      Tensor expected = RunAny(*operation, sound)[0];
      const int64_t length = expected.shape.back();
      for (const int item : {1, 3, 4}) {
        std::fill_n(expected.values.begin() + item * length, length, Round(dtype(), {kNan, kNan}));
      }
      const std::vector<Tensor> results = RunAny(*operation, a);
      EXPECT_TRUE(Matches(results[0], expected));
      EXPECT_TRUE(Matches(results[1], Integers({5}, {0, order, 0, -1, -1})));
      EXPECT_TRUE(Matches(results[3], Integers({5}, {-1, order - 1, -1, -1, -1})));
    }
  }
}

TEST_P(SparseTriangular, WhatIsNotUsedIsNotRead) {
  const SparseBatch sound = Hermitian(Structure::Banded(6, 1), {});
  SparseBatch a = sound;
  a.Set(0, {2, 3}, kNan);
  a.Set(0, {1, 1}, {sound.RowsOf(0)[1][1].real(), kNan});
  EXPECT_TRUE(IsIc0(Run(OperationNamed("ic0"), a)[0], sound));
  ExpectTriangularSolve(a, Uniform({6, 2}), {Triangle::kLower, true, Transpose::kNone, 0});
}

TEST_P(SparseTriangular, ReportsComeWithoutAnyColumn) {
  const std::vector<Tensor> results =
      Run(OperationNamed("sparse_triangular_solve"), Written(2, {1, kNan, 1, 0}), {Full({2, 0}, 0)});
  EXPECT_EQ(results[1].Integer(0), 2);
}

INSTANTIATE_TEST_SUITE_P(, SparseTriangular, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

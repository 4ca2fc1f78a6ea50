// sparse_gemm, sparse_gemv, sparse_to_dense and sparse_repack, and the checks on patterns.
#include "core/tensor/error.h"
#include "tests/conformance/sparse/harness.h"

namespace linalg::conformance {
namespace {

using SparseProduct = SparseConformance;

TEST_P(SparseProduct, EveryEncoding) {
  ForEach(AllEncodings(), [&](const Encoding& encoding) {
    const SparseBatch a = Dominant(Structure::Scattered(11, 14, 3, random()), {3}, encoding);
    EXPECT_TRUE(Matches(Run(OperationNamed("sparse_to_dense"), a)[0], a.Dense()));
    ExpectProduct(a, random().Between(1, 2), random().Pick(kTransposes));
  });
}

TEST_P(SparseProduct, TransposesScalarsAndBroadcasts) {
  UseResidentOperands();
  ForEach(FewEncodings(), [&](const Encoding& encoding) {
    const Transpose trans_a = random().Pick(kTransposes);
    const Transpose trans_b = random().Pick(kTransposes);
    const int64_t m = random().Between(1, 40);
    const int64_t k = random().Between(1, 40);
    const int64_t n = random().Pick(kFewSizes);
    const bool plain = trans_a == Transpose::kNone;
    const Dims batch = random().Batch();
    const SparseBatch a =
        Dominant(Structure::Scattered(plain ? m : k, plain ? k : m, 4, random()), random().Narrowed(batch), encoding);
    const Tensor b = Uniform(Join(random().Narrowed(batch), {k, n}));
    const Tensor c = Uniform(Join(random().Narrowed(batch), {m, n}));
    const Scalar alpha = Uniform({}).values[0];
    const Scalar beta = Uniform({}).values[0];
    const auto attributes =
        Attributes().Set("trans_a", trans_a).Set("trans_b", trans_b).Set("alpha", alpha).Set("beta", beta);
    const Tensor result = Run(OperationNamed("sparse_gemm"), a, {b.After(trans_b), c}, attributes)[0];
    EXPECT_TRUE(IsSparseProduct(result, alpha, a, trans_a, b, beta, c));
  });
}

TEST_P(SparseProduct, Vectors) {
  for (const int64_t count : kBatchCounts) {
    Use(random().Pick(kStorages));
    const Transpose trans = random().Pick(kTransposes);
    const SparseBatch a = Dominant(Structure::Scattered(23, 23, 5, random()), {count}, random().Pick(FewEncodings()));
    const Tensor x = Uniform({count, 23});
    const Tensor y = Uniform({count, 23});
    const Tensor result = Run(OperationNamed("sparse_gemv"), a, {x, y},
                              Attributes().Set("trans", trans).Set("alpha", 2.0).Set("beta", -0.5))[0];
    ASSERT_EQ(result.shape, y.shape);
    const Dims columns = {count, 23, 1};
    EXPECT_TRUE(IsSparseProduct(result.Reshaped(columns), 2, a, trans, x.Reshaped(columns), -0.5, y.Reshaped(columns)));
  }
}

TEST_P(SparseProduct, RowsOfEveryLength) {
  for (const int64_t per_row : {0, 1, 2, 4, 8, 16, 33, 70, 300}) {
    const SparseBatch a = Dominant(Structure::Scattered(67, 400, per_row, random()), {3});
    for (const int64_t columns : {1, 9}) ExpectProduct(a, columns, random().Pick(kTransposes));
  }
  for (const Transpose op : kTransposes) ExpectProduct(Dominant(Structure::Arrow(6000, 77), {}), 1, op);
}

TEST_P(SparseProduct, OneLargeMatrixAndManySmall) {
  ExpectProduct(Dominant(Structure::Grid(150), {}), 1);
  ExpectProduct(Dominant(Structure::Banded(2, 1), {kPastGridLimit}), 1);
}

TEST_P(SparseProduct, EntriesWithManyDuplicates) {
  const Encoding coo{.layout = {.format = SparseFormat::kCoo}};
  EncodedPattern pattern = Encode(Structure::Banded(200, 1), coo);
  for (const auto& [row, copies] : {Place(0, 255), Place(1, 256), Place(120, 1500), Place(199, 5000)}) {
    pattern.places.insert(pattern.places.end(), copies, Place(row, row));
    for (Tensor* array : {&*pattern.described.indices, &*pattern.described.row_indices}) {
      array->values.insert(array->values.end(), copies, static_cast<double>(row));
      array->shape = {pattern.stored()};
    }
  }
  const SparseBatch a = SparseBatch::Dominant(pattern, dtype(), {3});
  EXPECT_TRUE(Matches(Run(OperationNamed("sparse_to_dense"), a)[0], a.Dense()));
  ExpectProduct(a, 2);
  ExpectIlu0(a);
}

TEST_P(SparseProduct, EmptyAxes) {
  ForEach(FewEncodings(), [&](const Encoding& encoding) {
    for (const auto& [rows, columns] : {Place(0, 0), Place(0, 3), Place(3, 0), Place(3, 3)}) {
      const SparseBatch a = Dominant({rows, columns}, {2}, encoding);
      ExpectProduct(a, random().Between(0, 2), random().Pick(kTransposes));
      EXPECT_TRUE(Matches(Run(OperationNamed("sparse_to_dense"), a)[0], Full({2, rows, columns}, 0)));
    }
  });
}

TEST_P(SparseProduct, ZeroScalarsDropEvenNan) {
  const SparseBatch a = Dominant(Structure::Banded(5, 1), {2});
  const Tensor b = Uniform({2, 5, 3});
  const Tensor nan = Full(b.shape, kNan);
  const Tensor product = Run(OperationNamed("sparse_gemm"), a, {b, nan}, Attributes().Set("beta", 0.0))[0];
  EXPECT_TRUE(IsSparseProduct(product, 1, a, Transpose::kNone, b, 0, std::nullopt));
  const auto scale_only = Attributes().Set("alpha", 0.0).Set("beta", 2.0);
  EXPECT_TRUE(Matches(Run(OperationNamed("sparse_gemm"), a.With(Full(a.values.shape, kNan)), {nan, b}, scale_only)[0],
                      b.Scaled(2)));
}

TEST_P(SparseProduct, AStoredZeroIsAnEntry) {
  const Tensor y = Run(OperationNamed("sparse_gemv"), Written(2, {1, 0, 3, kNan}), {Of({2}, {2, kInf})})[0];
  EXPECT_TRUE(std::isnan(y.values[0].real()));
  EXPECT_EQ(y.values[1], 6.0);
}

TEST_P(SparseProduct, CoordinatesSortedByColumn) {
  const SparseBatch a{.pattern = {.described = {.layout = {.format = SparseFormat::kCoo},
                                                .rows = 2,
                                                .columns = 2,
                                                .indices = Integers({4}, {0, 0, 1, 1}),
                                                .row_indices = Integers({4}, {0, 1, 0, 1})}},
                      .values = Of({4}, {1, 2, 3, 4})};
  EXPECT_TRUE(Matches(Run(OperationNamed("sparse_gemv"), a, {Of({2}, {1, 10})})[0], Of({2}, {31, 42})));
}

TEST_P(SparseProduct, AnIndexOutOfRangeIsRefused) {
  const SparseBatch good = Written(2, {1, kNan, kNan, 2});
  for (const int index : {2, -1}) {
    SparseBatch bad = good;
    bad.pattern.described.indices = Integers({2}, {0, index});
    const absl::Status status = TryRun(OperationNamed("sparse_gemv"), bad, {Uniform({2})}).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status) && HasReason(status, Reason::kIndexOutOfRange)) << status;
    EXPECT_NE(status.message().find("indices[1] is " + std::to_string(index)), std::string::npos) << status;
    ExpectProduct(good, 1);
  }
}

TEST_P(SparseProduct, RepackKeepsWhatBothPatternsHave) {
  ForEach(FewEncodings(), [&](const Encoding& encoding) {
    const SparseBatch a = Dominant(Structure::Scattered(9, 7, 4, random()), {2, 3}, encoding);
    const EncodedPattern onto = Encode(Structure::Scattered(9, 7, 4, random()), random().Pick(FewEncodings()));
    const Tensor dense = a.Dense();
    Tensor expected = Full({2, 3, onto.stored()}, 0);
    std::set<Place> seen;
    for (int64_t p = 0; p < onto.stored(); ++p) {
      const std::optional<Place>& place = onto.places[p];
      if (!place || !seen.insert(*place).second) continue;
      for (int64_t t = 0; t < 6; ++t) expected.values[t * onto.stored() + p] = dense.at(t, place->first, place->second);
    }
    EXPECT_TRUE(Matches(Run(OperationNamed("sparse_repack"), a, {}, {}, &onto)[0], expected));
  });
}

INSTANTIATE_TEST_SUITE_P(, SparseProduct, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

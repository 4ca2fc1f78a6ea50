// triangular_solve.
#include <cmath>

#include "tests/conformance/solver_harness.h"

namespace linalg::conformance {
namespace {

struct Variant {
  Triangle triangle;
  Transpose trans;
  bool unit_diagonal;
};

class Triangular : public SolverConformance {
 protected:
  Tensor Triangles(const Dims& shape) { return WellConditionedTriangles(random(), dtype(), shape); }
  Variant AnyVariant() { return {random().Pick(kTriangles), random().Pick(kTransposes), random().OneIn(3)}; }

  // The sample's lower triangle is stored, transposed if the variant names the upper one.
  void Expect(Sample sample, const Tensor& b, Variant variant) {
    const Tensor a = sample.a.After(variant.triangle == Triangle::kLower ? Transpose::kNone : Transpose::kTranspose);
    Tensor stored = TriangleOf(a, variant.triangle, {kNan, kNan});
    sample.a = TriangleOf(a, variant.triangle, 0).After(variant.trans);
    if (variant.unit_diagonal) {
      stored = WithDiagonal(stored, random().OneIn(3) ? Scalar(0) : Scalar(kNan, kNan));
      sample.a = WithDiagonal(sample.a, 1);
    }
    const Attributes attributes = Attributes()
                                      .Set("triangle", variant.triangle)
                                      .Set("trans", variant.trans)
                                      .Set("unit_diagonal", variant.unit_diagonal);
    ExpectSolutions(Run(OperationNamed("triangular_solve"), {stored, b}, attributes), sample, b);
  }

  void Expect(const std::vector<Shapes>& list) {
    ForEach(list, [&](const Shapes& shapes) {
      const Tensor a = Triangles(shapes.a);
      const Tensor b = Uniform(shapes.b);
      Expect(a, b, AnyVariant());
    });
  }

  void ExpectFaults(int64_t n, int64_t columns) {
    std::vector<Fault> faults = NotFiniteFaults(dtype(), n, n, /*anywhere=*/false);
    for (Fault& fault : ZeroColumnFaults(n)) faults.push_back(std::move(fault));
    const Sample sample = WithFaults([&](const Dims& shape) { return Triangles(shape); }, n, n, faults);
    const Tensor b = Uniform({n, columns});
    for (const Triangle triangle : kTriangles) {
      Use(random().Pick(kStorages));
      Expect(sample, b, {triangle, random().Pick(kTransposes), /*unit_diagonal=*/false});
    }
  }
};

TEST_P(Triangular, EveryKernelBriefly) {
  Expect(BriefShapes());
  Expect({Shapes::Of(1, 513, 1)});
  for (const int64_t n : {3, 40}) ExpectFaults(n, 1);
}

TEST_P(Triangular, ReadsTheLowerTriangleAndItsDiagonalByDefault) {
  EXPECT_TRUE(Matches(Run(OperationNamed("triangular_solve"), {Of({2, 2}, {2, 7, 1, 4}), Of({2}, {2, 9})})[0],
                      Of({2}, {1, 2})));
}

TEST_P(Triangular, EverySmallOrder) { Expect(EverySmallOrder()); }
TEST_P(Triangular, LargeOrders) { Expect(LargeOrders(601)); }
TEST_P(Triangular, Batches) { Expect(Batches()); }
TEST_P(Triangular, RightHandSides) { Expect(RightHandSides()); }
TEST_P(Triangular, Broadcasts) { Expect(Broadcasts()); }

TEST_P(Triangular, EveryVariantOfResidentOperands) {
  UseResidentOperands();
  for (const Shapes& shapes :
       {Shapes::Of(19, 3, 1), Shapes::Of(5, 20, 2), Shapes::Of(3, 40, 2), Shapes::Of(2, 33, 129)}) {
    const Tensor a = Triangles(shapes.a);
    const Tensor b = Uniform(shapes.b);
    for (const Triangle triangle : kTriangles) {
      for (const Transpose trans : kTransposes) {
        for (const Storage storage : kStorages) {
          Use(storage);
          Expect(a, b, {triangle, trans, /*unit_diagonal=*/false});
        }
        Expect(a, b, {triangle, trans, /*unit_diagonal=*/true});
      }
    }
  }
}

// A GPU shares each of these out over several blocks.
TEST_P(Triangular, FewLargeMatrices) {
  constexpr int64_t kN = 577;
  const Sample sample = WithFaults([&](const Dims& shape) { return Triangles(shape); }, kN, kN,
                                   {{301, [](Tensor& a) { a.at(0, 300, 300) = 0; }},
                                    {kInfoNotFinite, [](Tensor& a) { a.at(0, kN - 1, 7) = kNan; }}});
  const Tensor shared = Triangles({kN, kN});
  for (const Triangle triangle : kTriangles) {
    Expect(sample, Uniform({kN, 2}), {triangle, random().Pick(kTransposes), /*unit_diagonal=*/false});
    for (const Transpose trans : kTransposes) {
      Expect(shared, Uniform({3, kN, 1}), {triangle, trans, /*unit_diagonal=*/trans == Transpose::kTranspose});
    }
  }
}

TEST_P(Triangular, ZeroDiagonalsAndEntriesNotFinite) {
  for (const int64_t n : {1, 2, 7, 16, 32, 33, 70}) ExpectFaults(n, 1);
  for (const int64_t n : {5, 34}) {
    for (const int64_t columns : {0, 129}) ExpectFaults(n, columns);
  }
}

TEST_P(Triangular, UnitDiagonalDoesNotHideNanBesideIt) {
  for (const auto& [n, columns] :
       std::vector<std::array<int64_t, 2>>{{2, 1}, {20, 1}, {70, 1}, {34, 129}, {400, 129}, {520, 1}}) {
    const Fault fault{kInfoNotFinite, [n = n](Tensor& a) { a.at(0, n - 1, n - 2) = kNan; }};
    const Sample sample = WithFaults([&](const Dims& shape) { return Triangles(shape); }, n, n, {fault});
    for (const Triangle triangle : kTriangles) {
      Expect(sample, Full({n, columns}, 0), {triangle, Transpose::kNone, true});
    }
  }
}

TEST_P(Triangular, NanInBLeavesInfoZero) {
  for (const int64_t n : {4, 40}) {
    const Tensor a = Triangles({3, n, n});
    Tensor b = Uniform({3, n, 1});
    b.at(1, 0, 0) = kNan;
    const std::vector<Tensor> results = Run(OperationNamed("triangular_solve"), {a, b});
    EXPECT_TRUE(Matches(results[1], Sample(a).infos));
    EXPECT_TRUE(std::isnan(results[0].at(1, n - 1, 0).real()));
    EXPECT_TRUE(IsSolution(results[0].Item(2), TriangleOf(a.Item(2), Triangle::kLower, 0), b.Item(2)));
  }
}

TEST_P(Triangular, SubnormalAndHugeScales) {
  for (const Shapes& shapes : {Shapes::Of(9, 1, 1), Shapes::Of(9, 20, 2), Shapes::Of(3, 40, 1), Shapes::Of(2, 40, 129),
                               Shapes::Of(1, 520, 1)}) {
    const Tensor ones = Full(shapes.b, 1);
    for (const double scale : ExtremeScales(dtype())) {
      const Tensor a = Tridiagonal(dtype(), shapes.a, scale, 2 * scale, 0);
      EXPECT_TRUE(Matches(Run(OperationNamed("triangular_solve"), {a, Multiplied(a, ones)})[0], ones, 16));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Triangular, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

// gemm and gemv.
#include <functional>

#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

// alpha a b + beta c. The call gets a and b stored so that their transposes give them back.
struct Case {
  Tensor a;
  Tensor b;
  std::optional<Tensor> c;
  std::optional<Scalar> alpha;
  std::optional<Scalar> beta;
  Transpose trans_a = Transpose::kNone;
  Transpose trans_b = Transpose::kNone;
  std::optional<DType> result_dtype;
};

struct Extents {
  int64_t m;
  int64_t n;
  int64_t k;
};

constexpr auto kFewExtents = std::to_array<Extents>({{1, 1, 1},
                                                     {2, 2, 2},
                                                     {2, 1, 2},
                                                     {3, 5, 4},
                                                     {8, 8, 8},
                                                     {9, 1, 17},
                                                     {1, 9, 7},
                                                     {16, 16, 16},
                                                     {33, 31, 17},
                                                     {70, 1, 130},
                                                     {67, 130, 65}});

class Product : public Conformance {
 protected:
  static Scalar Alpha() { return Round(dtype(), {0.75, -0.5}); }
  static Scalar Beta() { return Round(dtype(), {-1.25, 0.25}); }

  static std::vector<DType> ResultDTypes() {
    return IsHalf(dtype()) ? std::vector{dtype(), DType::kFloat32} : std::vector{dtype()};
  }

  Case Plain(const Dims& batch, Extents e) {
    return {Uniform(Join(batch, {e.m, e.k})), Uniform(Join(batch, {e.k, e.n}))};
  }

  // With every option drawn by chance.
  Case Varied(const Dims& batch, Extents e) {
    Case product = Plain(batch, e);
    product.trans_a = random().Pick(kTransposes);
    product.trans_b = random().Pick(kTransposes);
    product.result_dtype = random().Pick(ResultDTypes());
    if (random().OneIn(2)) product.alpha = Alpha();
    if (random().OneIn(2)) {
      product.beta = random().OneIn(3) ? 1.0 : Beta();
      product.c = random().Uniform(*product.result_dtype, Join(batch, {e.m, e.n}));
    }
    return product;
  }

  void ExpectAccurate(const Case& product) {
    CheckResults(product, [&](const Tensor& result) {
      return IsProduct(result, product.alpha.value_or(1), product.a, product.b, product.beta.value_or(0), product.c);
    });
  }

  void ExpectExactly(const Case& product, const Tensor& expected) {
    CheckResults(product, [&](const Tensor& result) { return Matches(result, expected); });
  }

 private:
  // Through gemm, and through gemv too if b is one column.
  void CheckResults(const Case& product, const std::function<AssertionResult(const Tensor&)>& check) {
    Attributes attributes;
    if (product.alpha) attributes.Set("alpha", *product.alpha);
    if (product.beta) attributes.Set("beta", *product.beta);
    if (product.result_dtype) attributes.Set("result_dtype", *product.result_dtype);
    const Tensor a = product.a.After(product.trans_a);

    const Tensor c = Run(OperationNamed("gemm"), {a, product.b.After(product.trans_b), product.c},
                         Attributes(attributes).Set("trans_a", product.trans_a).Set("trans_b", product.trans_b))[0];
    EXPECT_EQ(c.dtype, product.result_dtype.value_or(dtype()));
    EXPECT_TRUE(check(c));
    if (product.b.cols() != 1) return;

    const auto vectors = [](const Tensor& columns) {
      return columns.Reshaped(Join(columns.batch(), {columns.rows()}));
    };
    Operands operands = {a, vectors(product.b)};
    if (product.c) operands.emplace_back(vectors(*product.c));
    const Tensor y = Run(OperationNamed("gemv"), operands, attributes.Set("trans", product.trans_a))[0];
    EXPECT_EQ(y.dtype, c.dtype);
    EXPECT_TRUE(check(y.Reshaped(Join(y.shape, {1}))));
  }
};

TEST_P(Product, SquareSizes) {
  for (const int64_t n : kSizes) {
    for (const Storage storage : StoragesFor(n)) {
      Use(storage);
      ExpectAccurate(Plain({n <= 65 ? 3 : 1}, {n, n, n}));
      ExpectAccurate(Plain({3}, {n, 1, n}));
    }
  }
}

// In few enough calls for a race checker.
TEST_P(Product, EveryKernelBriefly) {
  for (const Storage storage : kStorages) {
    Use(storage);
    for (const Extents e : {Extents{3, 3, 3}, {8, 8, 8}, {24, 23, 24}, {9, 1, 16}, {60, 1, 72}, {5, 1, 4000}}) {
      ExpectAccurate(Varied({11}, e));
    }
  }
}

TEST_P(Product, MixedSizes) {
  for (int round = 0; round < 150; ++round) {
    const Extents e{random().Pick(kSizes), round % 4 == 0 ? 1 : random().Pick(kSizes), random().Pick(kSizes)};
    Use(random().Pick(kStorages));
    ExpectAccurate(Varied({e.m * e.n * e.k < 10000 ? 5 : 1}, e));
  }
}

TEST_P(Product, LargeSizes) {
  for (const Extents e :
       {Extents{576, 577, 40}, {577, 300, 257}, {30, 1100, 300}, {1100, 1, 600}, {1, 600, 1100}, {5, 3, 20000}}) {
    Use(random().Pick(kStorages));
    ExpectAccurate(Varied({}, e));
  }
}

TEST_P(Product, BatchCounts) {
  for (const int64_t count : kBatchCounts) {
    for (const Extents e : {Extents{2, 2, 2}, {4, 1, 4}, {4, 4, 8}, {3, 1, 43}, {7, 9, 5}, {17, 17, 17}}) {
      ExpectAccurate(Varied({count}, e));
    }
  }
}

TEST_P(Product, BatchWorthSeveralThreads) {
  ExpectAccurate(Varied({3001}, {12, 12, 12}));
  ExpectAccurate(Varied({9}, {90, 80, 100}));
}

TEST_P(Product, ManyRowsAgainstVectors) {
  for (const int64_t k : {37, 72, 203, 520}) {
    for (const Storage storage : kStorages) {
      Use(storage);
      ExpectAccurate(Varied({11}, {random().Between(67, 70), 1, k}));
      ExpectAccurate(Varied({11}, {1, random().Between(67, 70), k}));
    }
  }
  Use(Storage::kRowMajor);
  for (const int64_t k : {1000, 1001, 4000}) ExpectAccurate(Plain({3}, {21, 1, k}));
}

TEST_P(Product, EveryPairOfTransposes) {
  for (const Extents e : kFewExtents) {
    Case product = Plain({2}, e);
    for (const Transpose trans_a : kTransposes) {
      for (const Transpose trans_b : kTransposes) {
        product.trans_a = trans_a;
        product.trans_b = trans_b;
        for (const Storage storage : StoragesFor(e.n)) {
          Use(storage);
          ExpectAccurate(product);
        }
      }
    }
  }
}

TEST_P(Product, BroadcastAndScatteredOperands) {
  for (int round = 0; round < 120; ++round) {
    Use(round % 3 == 0 ? Storage::kRowMajor : Storage::kScattered);
    const Dims batch = random().Batch();
    const int64_t largest = round % 8 == 0 ? 40 : 9;
    Case product = Varied({}, {random().Between(1, largest), round % 4 == 1 ? 1 : random().Between(1, largest),
                               random().Between(1, largest)});
    const auto spread = [&](Tensor& operand) {
      const Dims shape = Join(random().Narrowed(batch), operand.shape);
      operand = random().WithRepeats(random().Uniform(operand.dtype, shape), shape.size());
    };
    spread(product.a);
    spread(product.b);
    if (product.c) spread(*product.c);
    ExpectAccurate(product);
  }
}

TEST_P(Product, OneMatrixAgainstABatch) {
  for (const Extents e : kFewExtents) {
    ExpectAccurate({Uniform({e.m, e.k}), Uniform({5, e.k, e.n})});
    ExpectAccurate({Uniform({5, e.m, e.k}), Uniform({e.k, e.n})});
    ExpectAccurate({Uniform({e.m, e.k}), Uniform({e.k, e.n}), Uniform({5, e.m, e.n}), Alpha(), Beta()});
  }
}

TEST_P(Product, OneMatrixAgainstManyVectors) {
  for (int round = 0; round < 24; ++round) {
    Use(random().Pick(kStorages));
    const bool on_left = round % 2 == 0;
    Case product = Varied({random().Between(7, 40)}, on_left ? Extents{70, 1, 61} : Extents{1, 70, 61});
    (on_left ? product.a : product.b) = on_left ? Uniform({70, 61}) : Uniform({61, 70});
    ExpectAccurate(product);
  }
}

// Rows that overlap have a leading dimension that no BLAS accepts.
TEST_P(Product, OverlappingRows) {
  for (const int64_t n : kFewSizes) {
    const Tensor line = Uniform({2 * n});
    const Tensor hankel =
        Tensor::Generate(dtype(), {n, n}, [&](int64_t, int64_t i, int64_t j) { return line.values[i + j]; });
    const Stored stored = Stored::With(hankel, {1, 1}, 0);
    const auto outputs =
        RunStep({.operation = &OperationNamed("gemm"), .operands = {stored.Spec(), stored.Spec(), {}}});
    ASSERT_TRUE(outputs.ok()) << outputs.status();
    EXPECT_TRUE(IsProduct(Load(outputs->at(0).data.data(), outputs->at(0).view), 1, hankel, hankel, 0, {}));
  }
}

TEST_P(Product, LeavesItsOperandsUnchanged) {
  UseResidentOperands();
  for (const Storage storage : kStorages) {
    Use(storage);
    for (const Extents e : kFewExtents) {
      ExpectAccurate({Uniform({2, e.m, e.k}), Uniform({2, e.k, e.n}), Uniform({2, e.m, e.n}), Alpha(), Beta()});
    }
  }
}

TEST_P(Product, ZeroScalarsDropTheirTerms) {
  constexpr std::array kNotFinite = {kNan, kInf, -kInf};
  const auto poison = [&](DType type, const Dims& shape) {
    return Tensor::Generate(type, shape, [&](int64_t, int64_t i, int64_t j) { return kNotFinite[(i + j) % 3]; });
  };
  for (const Storage storage : kStorages) {
    Use(storage);
    for (const DType result : ResultDTypes()) {
      for (const Extents e : kFewExtents) {
        const Dims shape = {2, e.m, e.n};
        Case product{Full({2, e.m, e.k}, 1), Full({2, e.k, e.n}, 1), poison(result, shape), 1, 0};
        product.result_dtype = result;
        ExpectExactly(product, Tensor::Full(result, shape, e.k));
        product.alpha = 0;
        ExpectExactly(product, Tensor::Full(result, shape, 0));

        product.a = poison(dtype(), product.a.shape);
        product.b = poison(dtype(), product.b.shape);
        ExpectExactly(product, Tensor::Full(result, shape, 0));
        product.c = random().Uniform(result, shape);
        product.beta = -2;
        ExpectExactly(product, product.c->Scaled(-2));
      }
    }
  }
}

TEST_P(Product, EmptyInnerAxisGivesBetaC) {
  for (const DType result : ResultDTypes()) {
    for (const Extents e : kFewExtents) {
      for (const Dims& batch : {Dims{}, Dims{3}}) {
        const Dims shape = Join(batch, {e.m, e.n});
        Case product = Plain(batch, {e.m, e.n, 0});
        product.result_dtype = result;
        ExpectExactly(product, Tensor::Full(result, shape, 0));
        product.c = Tensor::Full(result, shape, 1);
        product.beta = 3;
        ExpectExactly(product, Tensor::Full(result, shape, 3));
        product.alpha = kInf;  // Scales a sum that does not exist.
        ExpectExactly(product, Tensor::Full(result, shape, 3));
        product.c = Tensor::Full(result, shape, kNan);
        product.beta = 0;
        ExpectExactly(product, Tensor::Full(result, shape, 0));
      }
    }
  }
}

TEST_P(Product, NanStaysInItsOwnRowAndItem) {
  for (const Extents e : kFewExtents) {
    Case product{Full({3, e.m, e.k}, 1), Full({3, e.k, e.n}, 1)};
    product.a.at(1, e.m - 1, e.k - 1) = kNan;
    ExpectExactly(product, Tensor::Generate(dtype(), {3, e.m, e.n}, [&](int64_t t, int64_t i, int64_t) {
                    return t == 1 && i == e.m - 1 ? Scalar(kNan, kNan) : Scalar(e.k);
                  }));
  }
}

TEST_P(Product, StrideOfAnAxisOfSizeOneMeansNothing) {
  for (const int64_t n : {1, 4, 40, 300}) {
    const Tensor row = Tensor::Generate(dtype(), {1, n}, [](int64_t, int64_t, int64_t j) { return j % 64; });
    for (const int64_t stride : {int64_t{1}, int64_t{0}, int64_t{-7}, n, int64_t{1} << 40}) {
      const Stored three = Stored::With(Full({1, 1}, 3), {stride, stride}, 0);
      const auto expect_tripled = [&](const Stored& a, const Stored& b, const Tensor& vector) {
        for (const Layout layout : {Layout::kRowMajor, Layout::kColumnMajor}) {
          const auto outputs =
              RunStep({.operation = &OperationNamed("gemm"), .operands = {a.Spec(), b.Spec(), {}}}, layout);
          ASSERT_TRUE(outputs.ok()) << outputs.status();
          EXPECT_TRUE(Matches(Load(outputs->at(0).data.data(), outputs->at(0).view), vector.Scaled(3)));
        }
      };
      const Tensor column = row.Reshaped({n, 1});
      expect_tripled(three, Stored::With(row, {stride, 1}, 0), row);
      expect_tripled(Stored::With(column, {1, stride}, 0), three, column);
    }
  }
}

TEST_P(Product, FortranOrderSurvives) {
  Use(Storage::kColumnMajor);
  const Tensor small = Of({2, 3}, {0, 1, 2, 3, 4, 5});
  ExpectExactly({small, Tensor::Diagonal(dtype(), {3, 3}, 1)}, small);
  for (const int64_t n : kFewSizes) {
    const Tensor a = Uniform({n, n + 1});
    ExpectExactly({a, Tensor::Diagonal(dtype(), {n + 1, n + 1}, 1)}, a);
  }
}

// TF32 and its like drop the low bits of each operand.
TEST_P(Product, KeepsEveryBitOfItsOperands) {
  for (const double bit : {0x1p-12, Limits::Of(dtype()).epsilon}) {
    for (const int64_t n : {4, 16, 64, 256}) {
      const Tensor a = Full({2, n, n}, {1 + bit, 1 + bit});
      const Tensor identity = Tensor::Diagonal(dtype(), {n, n}, 1);
      ExpectExactly({a, identity}, a);
      ExpectExactly({identity, a.Item(0)}, a.Item(0));
      ExpectExactly({a, Tensor::Diagonal(dtype(), {n, 1}, 1)}, Full({2, n, 1}, a.values[0]));
    }
  }
}

TEST_P(Product, OddSizesLeaveItemsUnaligned) {
  for (const int64_t n : {3, 5, 7, 17, 33, 65, 129}) {
    for (const int64_t columns : {int64_t{1}, n}) {
      ExpectExactly({Full({5, n, n}, 1), Full({5, n, columns}, 1)}, Full({5, n, columns}, n));
    }
  }
}

// Summed in their own types, ones stall at 256 (bfloat16) and 2048 (float16).
TEST_P(Product, LongSumsDoNotStall) {
  for (const DType result : ResultDTypes()) {
    for (const Extents e : {Extents{1, 1, 8192}, {3, 1, 4097}, {4, 4, 8192}, {40, 40, 4097}}) {
      ExpectExactly({.a = Full({2, e.m, e.k}, 1), .b = Full({e.k, e.n}, 1), .result_dtype = result},
                    Tensor::Full(result, {2, e.m, e.n}, e.k));
    }
  }
}

TEST_P(Product, FewItemsWithVeryLongSums) {
  for (const Extents e : {Extents{3, 5, 32768}, {12, 2, 40961}, {2, 7, 40961}}) {
    const Tensor a = Tensor::Generate(dtype(), {3, e.m, e.k}, [&](int64_t t, int64_t i, int64_t j) {
      return (j % 2 == 0 ? 1 : -1) * (j < e.k / 2 * 2 ? 1 : 0) + (j == 0 ? t : 0) + (j == e.k - 1 ? i : 0);
    });
    const Tensor b = Tensor::Generate(dtype(), {3, e.k, e.n}, [](int64_t, int64_t, int64_t j) { return j + 1; });
    const auto product = [](int64_t t, int64_t i, int64_t j) { return (t + i) * (j + 1); };
    ExpectExactly({a, b}, Tensor::Generate(dtype(), {3, e.m, e.n}, product));
  }
}

TEST_P(Product, PartialSumsMayPassTheRangeOfFloat16) {
  for (const Extents e : {Extents{2, 1, 4}, {4, 4, 4}, {40, 1, 8192}, {40, 40, 8192}}) {
    const Tensor a =
        Tensor::Generate(dtype(), {e.m, e.k}, [&](int64_t, int64_t, int64_t j) { return j < e.k / 2 ? 256 : -256; });
    ExpectExactly({a, Full({e.k, e.n}, 256)}, Full({e.m, e.n}, 0));
    ExpectExactly({.a = Full({e.m, e.k}, 256), .b = Full({e.k, e.n}, 256), .alpha = 0x1p-16}, Full({e.m, e.n}, e.k));
  }
}

TEST_P(Product, BatchPastTheGridLimit) {
  const Tensor a = Tensor::Generate(dtype(), {kPastGridLimit, 1, 1}, [](int64_t t, int64_t, int64_t) {
    return dtype() == DType::kFloat16 ? t % 2047 + 1 : t + 1;
  });
  ExpectExactly({a, Full(a.shape, 2)}, a.Scaled(2));
  for (const Extents e : {Extents{2, 2, 2}, {1, 1, 9}}) ExpectAccurate(Varied({kPastGridLimit}, e));
}

TEST_P(Product, AxisPastTheGridLimit) {
  ExpectAccurate(Varied({}, {kPastGridLimit, 1, 2}));
  ExpectAccurate(Varied({}, {2, kPastGridLimit, 2}));
}

INSTANTIATE_TEST_SUITE_P(, Product, testing::ValuesIn(Targets(kProductDTypes)), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance

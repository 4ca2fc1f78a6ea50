// The sparse operations on raw arrays, alone and in programs.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAreArray;
using ::testing::IsNan;
using ::testing::Le;
using ::testing::Pointwise;
using Complex = std::complex<double>;
using Narrow = std::vector<int32_t>;
using Wide = std::vector<int64_t>;
using Values = std::vector<double>;

// One 3 x 4 matrix, in every format.
struct Example {
  SparseLayout layout;
  Narrow offsets;
  Wide indices;
  Narrow row_indices;
  Values values;

  SparsePattern pattern() const {
    const auto unless_empty = [](const Narrow& array) { return array.empty() ? Input() : Input(array); };
    return {layout, 3, 4, {unless_empty(offsets), indices, unless_empty(row_indices)}};
  }
};

Values DenseExample() { return {1, 0, 0, 2, 0, 3, 0, 0, 0, 0, 4, 5}; }

std::vector<Example> Examples() {
  using enum SparseFormat;
  return {
      {{kCoo}, {}, {0, 3, 1, 2, 3}, {0, 0, 1, 2, 2}, {1, 2, 3, 4, 5}},
      {{kCooInterleaved, 1}, {}, {1, 1, 1, 4, 2, 2, 3, 3, 3, 4}, {}, {1, 2, 3, 4, 5}},
      {{kCsr, 1}, {1, 3, 4, 6}, {1, 4, 2, 3, 4}, {}, {1, 2, 3, 4, 5}},
      {{kCsc}, {0, 1, 2, 3, 5}, {0, 1, 2, 0, 2}, {}, {1, 3, 4, 2, 5}},
      {{kEll}, {}, {0, 1, 2, 3, -1, 3}, {}, {1, 3, 4, 2, 0, 5}},
      {{kBlockedEll, 0, 1, 2}, {}, {0, 1, 0, -1, 1, -1}, {}, {1, 0, 0, 2, 0, 3, 0, 0, 4, 5, 0, 0}},
      {{kBsr, 0, 2, 0, Layout::kColumnMajor}, {0, 2, 3}, {0, 1, 1}, {}, {1, 0, 0, 3, 0, 0, 2, 0, 4, 0, 5, 0}},
      {{kSlicedEll, 0, 2}, {0, 4, 8}, {0, 1, 3, -1, 2, -1, 3, -1}, {}, {1, 3, 2, 0, 4, 0, 5, 0}},
  };
}

SparsePattern Tridiagonal(int32_t n) {
  Narrow pairs;
  for (int32_t row = 0; row < n; ++row) {
    for (int32_t col = std::max(row - 1, 0); col < std::min(row + 2, n); ++col) pairs.insert(pairs.end(), {row, col});
  }
  return {{SparseFormat::kCooInterleaved}, n, n, {.indices = pairs}};
}

// Of (count, s) values for interleaved COO.
template <class T>
Tensor<T> Densified(const SparsePattern& pattern, const Tensor<T>& values) {
  Tensor<T> dense = Tabulate({values.shape()[0], pattern.rows(), pattern.columns()}, [](const Dims&) { return T(); });
  const std::span<const int32_t> pairs = pattern.indices();
  ForEachIndex(values.shape(), [&](const Dims& i) { dense[{i[0], pairs[2 * i[1]], pairs[2 * i[1] + 1]}] = values[i]; });
  return dense;
}

class Sparse : public ClientTest {
 protected:
  static constexpr int64_t kCount = 40;
  static constexpr int32_t kOrder = 6;

  // For Tridiagonal(kOrder), whose every third value is on the diagonal.
  Tensor<> Dominant() {
    Tensor values = Any({kCount, 3 * kOrder - 2});
    ForEachIndex(values.shape(), [&](const Dims& i) { values[i] += i[1] % 3 == 0 ? 20 : 0; });
    return values;
  }
};

TEST_F(Sparse, EveryFormatIsReadAndConvertsToEveryOther) {
  for (const Example& from : Examples()) {
    SCOPED_TRACE(NameOf(from.layout.format));
    const SparseMatrix a(from.pattern(), from.values);
    EXPECT_EQ(a.pattern.stored_values(), std::ssize(from.values));
    Values values;
    Must(client_.SparseToDense(a, values, best_device_));
    EXPECT_EQ(values, DenseExample());

    for (const Example& to : Examples()) {
      SCOPED_TRACE(NameOf(to.layout.format));
      SparsePattern pattern;
      Must(client_.ConvertSparse(a, to.layout, pattern, values));
      EXPECT_EQ(pattern.layout(), to.layout);
      // Otherwise the zeros that fill the blocks are entries too.
      if (!HasBlocks(from.layout.format)) {
        EXPECT_THAT(pattern.offsets(), ElementsAreArray(to.offsets));
        EXPECT_THAT(pattern.indices(), ElementsAreArray(to.indices));
        EXPECT_THAT(pattern.row_indices(), ElementsAreArray(to.row_indices));
        EXPECT_EQ(values, to.values);
      }
      Must(client_.SparseToDense({pattern, values}, values));
      EXPECT_EQ(values, DenseExample());
    }
  }
}

TEST_F(Sparse, APatternCopiesItsArraysAtAnyStride) {
  Wide pairs = {1, 0, 0, 1, 1, 0};
  const SparsePattern pattern({SparseFormat::kCoo}, 2, 2,
                              {.indices = Strided(&pairs[1], {3}, {2}), .row_indices = Strided(&pairs[0], {3}, {2})});
  pairs.assign(6, 99);
  Values dense;
  Must(client_.SparseToDense({pattern, Values{1, 2, 4}}, dense));
  EXPECT_THAT(dense, ElementsAre(0, 2, 5, 0));
}

TEST_F(Sparse, ProductsOfHostAndResidentBatches) {
  const SparsePattern pattern = Tridiagonal(kOrder);
  const auto values = Any<Complex>({kCount, pattern.stored_values()});
  const auto b = Any<Complex>({kCount, 2, kOrder});
  const auto c = Any<Complex>({kCount, kOrder, 2});
  const auto x = Any<Complex>({kOrder});
  const auto ab = Product(Transposed(Densified(pattern, values), /*conjugate=*/true), Transposed(b));
  const auto ax =
      Product(Transposed(Densified(pattern, values)), Tabulate({kOrder, 1}, [&](const Dims& i) { return x[{i[0]}]; }));
  const Complex alpha(2, 1);
  for (const Client* client : {&client_, &chunked_}) {
    for (const Input& source : {Input(values.array()), Input(Must(client->Put(values.array())))}) {
      auto product = Blank<Complex>(c.shape());
      const Report report = Must(client->SparseGemm({pattern, source}, b.array(), product.array(),
                                                    {.alpha = alpha,
                                                     .beta = 3,
                                                     .c = c.array(),
                                                     .trans_a = Transpose::kConjugateTranspose,
                                                     .trans_b = Transpose::kTranspose},
                                                    best_device_));
      EXPECT_EQ(ChunksOf(report) > 1, client == &chunked_);
      EXPECT_TRUE(Matches(product, Tabulate(c.shape(), [&](const Dims& i) { return alpha * ab[i] + 3.0 * c[i]; })));

      auto y = Blank<Complex>({kCount, kOrder});
      Must(client->SparseGemv({pattern, source}, x.array(), y.array(),
                              {.beta = -1, .y = x.array(), .trans = Transpose::kTranspose}));
      EXPECT_TRUE(Matches(y, Tabulate(y.shape(), [&](const Dims& i) { return ax[{i[0], i[1], 0}] - x[i]; })));
    }
  }
}

TEST_F(Sparse, FactorsFeedLaterStepsOrStayResident) {
  // Nothing fills in, so the incomplete factors are exact.
  const SparsePattern pattern = Tridiagonal(kOrder);
  const Tensor values = Dominant();
  const Tensor wanted = Any({kCount, kOrder, 2});
  const Tensor b = Product(Densified(pattern, values), wanted);
  Tensor x = Blank(b.shape());
  Resident kept;
  Program program;
  const SparseMatrix lu = program.Ilu0(program.ConvertSparse({pattern, values.array()}, {SparseFormat::kEll}));
  const Value y = program.SparseTriangularSolve(lu, b.array(), {.unit_diagonal = true});
  program.Store(program.SparseTriangularSolve(lu, y, {.triangle = Triangle::kUpper}), x.array());
  program.Store(lu.values, kept);
  const Report report = Must(chunked_.Run(program, best_device_));
  EXPECT_TRUE(Matches(x, wanted, kRounding));
  EXPECT_GT(ChunksOf(report), 1);
  EXPECT_EQ(report.infos, std::vector(3, Narrow(kCount, 0)));
  EXPECT_EQ(report.numeric_rows, std::vector(3, Narrow(kCount, -1)));

  x = Blank(b.shape());
  Must(chunked_.SparseTriangularSolve({lu.pattern, kept}, b.array(), x.array(), {.unit_diagonal = true}));
  Must(chunked_.SparseTriangularSolve({lu.pattern, kept}, x.array(), x.array(), {.triangle = Triangle::kUpper}));
  EXPECT_TRUE(Matches(x, wanted, kRounding));
}

TEST_F(Sparse, CholeskyFactorsSolveWithTheirTranspose) {
  const SparsePattern pattern = Tridiagonal(2);
  Values l;
  Must(client_.Ic0({pattern, Values{4, 99, 2, 10}}, l));
  EXPECT_THAT(l, Pointwise(DoubleNear(kRounding), {2, 0, 1, 3}));
  Values x;
  Must(client_.SparseTriangularSolve({pattern, l}, Values{4, 6}, x, {.trans = Transpose::kTranspose}));
  EXPECT_THAT(x, Pointwise(DoubleNear(kRounding), {1, 2}));
  EXPECT_THAT(Must(client_.Ic0({pattern, Values{4, 99, 2, 10}}, l, {.tolerance = 5})).numeric_row(), ElementsAre(0));
}

TEST_F(Sparse, SingularitiesAreReportedForEachItemOfEachChunk) {
  const SparsePattern pattern = Tridiagonal(kOrder);
  Tensor values = Dominant();
  values[{kCount - 2, 0}] = 0.25;
  Narrow info(kCount, 0);
  Narrow numeric_row(kCount, -1);
  info[kCount - 2] = 1;
  numeric_row[kCount - 2] = 0;
  Tensor lu = Blank(values.shape());
  Values x;
  for (const Report& report :
       {Must(chunked_.Ilu0({pattern, values.array()}, lu.array(), {.tolerance = 0.5})),
        Must(chunked_.SparseTriangularSolve({pattern, values.array()}, Values(kOrder, 1), x, {.tolerance = 0.5}))}) {
    EXPECT_EQ(report.failed_items, 1);
    EXPECT_EQ(report.info(), info);
    EXPECT_EQ(report.numeric_row(), numeric_row);
    EXPECT_EQ(report.symbolic_row(), Narrow(kCount, -1));
    EXPECT_THAT(report.iterations(), IsEmpty());
  }
  EXPECT_THAT((lu[{kCount - 2, 5}]), IsNan());

  const SparsePattern gap({SparseFormat::kCsr, 1}, 2, 2, {.offsets = Narrow{1, 2, 3}, .indices = Narrow{1, 1}});
  EXPECT_THAT(Must(client_.Ilu0({gap, Values{1, 1}}, x)).symbolic_row(), ElementsAre(2));
  EXPECT_THAT(Must(client_.Ilu0({gap, Values{1, 1}}, x, {}, {.omit_info = true})).symbolic_rows, IsEmpty());
}

TEST_F(Sparse, IterationsFollowTheirOptionsAndReport) {
  const SparsePattern pattern = Tridiagonal(kOrder);
  const Tensor values = Dominant();
  const Tensor wanted = Any({kCount, kOrder, 1});
  const Tensor b = Product(Densified(pattern, values), wanted);
  Tensor x = Blank(b.shape());
  const auto solve = [&](const IterativeSolveOptions& options) {
    return Must(chunked_.IterativeSolve({pattern, values.array()}, b.array(), x.array(), options, best_device_));
  };
  const Report tight = solve({.rtol = 1e-13});
  EXPECT_TRUE(Matches(x, wanted, kRounding));
  EXPECT_EQ(tight.info(), Narrow(kCount, 0));
  EXPECT_EQ(tight.residual().size(), kCount);
  EXPECT_THAT(tight.residual(), Each(Le(1e-13)));
  EXPECT_THAT(tight.iterations(), Each(testing::Gt(1)));
  EXPECT_EQ(solve({.preconditioner = Preconditioner::kIlu0}).iterations(), Narrow(kCount, 1));
  EXPECT_EQ(solve({.x0 = wanted.array()}).iterations(), Narrow(kCount, 0));

  const Report cut_short = solve({.max_iterations = 1});
  EXPECT_EQ(cut_short.info(), Narrow(kCount, -2));
  EXPECT_EQ(cut_short.failed_items, kCount);
  EXPECT_THAT(cut_short.residual(), Each(testing::Gt(1e-8)));

  // One step of CG from 0 gives b (b.b / b.Ab).
  Values step;
  Must(client_.IterativeSolve({Tridiagonal(2), Values{1, 0, 0, 3}}, Values{1, 1}, step,
                              {.method = IterativeMethod::kCg, .max_iterations = 1}));
  EXPECT_THAT(step, Each(DoubleNear(0.5, kRounding)));
}

TEST_F(Sparse, APatternTooLargeForAMessageIsUploaded) {
  constexpr int32_t kLong = 3000;
  const SparsePattern pattern = Must(Tridiagonal(kLong).Converted({SparseFormat::kCsr}));
  Values y;
  Must(chunked_.SparseGemv({pattern, Values(pattern.stored_values(), 1)}, Values(kLong, 2), y));
  Values sums(kLong, 6);
  sums.front() = sums.back() = 4;
  EXPECT_EQ(y, sums);
}

TEST_F(Sparse, EmptyMatricesAndBatches) {
  const SparsePattern none({SparseFormat::kCoo}, 2, 3, {.indices = Narrow(), .row_indices = Narrow()});
  Values y = {7};
  Must(client_.SparseGemv({none, Values()}, Values(3, 1), y));
  EXPECT_THAT(y, ElementsAre(0, 0));
  EXPECT_THAT(Must(client_.Ilu0({Tridiagonal(2), Dense(y.data(), {0, 4})}, y)).info(), IsEmpty());
  EXPECT_THAT(y, IsEmpty());
}

TEST_F(Sparse, MistakesInAPatternAreNamed) {
  const auto csr = [](const Input& offsets, const Input& indices) {
    return SparsePattern({SparseFormat::kCsr}, 2, 2, {offsets, indices});
  };
  const Narrow offsets = {0, 1, 2};
  const Narrow indices = {0, 1};
  EXPECT_TRUE(Fails(csr(offsets, Wide{0, int64_t{1} << 32}).status(), Reason::kIndexOutOfRange, "indices[1]"));
  EXPECT_TRUE(Fails(csr(Narrow{0, 3, 2}, indices).status(), Reason::kIndexOutOfRange, "offsets[2]"));
  EXPECT_TRUE(Fails(csr(Narrow{0, 2}, indices).status(), Reason::kShapeMismatch, "offsets needs 3"));
  EXPECT_TRUE(Fails(csr({}, indices).status(), Reason::kInvalidParameter, "needs offsets"));
  EXPECT_TRUE(Fails(csr(offsets, Values{0, 1}).status(), Reason::kUnsupportedDtype, "indices"));
  EXPECT_TRUE(Fails(csr(offsets, Must(client_.Put(indices))).status(), Reason::kInvalidTensor, "in memory"));
  EXPECT_TRUE(Fails(csr(offsets, Dense<int32_t>(nullptr, {2})).status(), Reason::kInvalidTensor, "null"));

  const Values two = {1, 1};
  Values out;
  EXPECT_TRUE(Fails(client_.Ilu0({csr(offsets, Narrow{0, 2}), two}, out), Reason::kIndexOutOfRange, "ilu0: a.pattern"));
  EXPECT_TRUE(Fails(client_.Ilu0({SparsePattern(), two}, out), Reason::kInvalidParameter, "holds nothing"));
  SparsePattern pattern = csr(offsets, indices);
  EXPECT_TRUE(Fails(client_.ConvertSparse({pattern, two}, {SparseFormat::kBsr}, pattern, out),
                    Reason::kInvalidParameter, "block_rows"));
  EXPECT_EQ(pattern.layout().format, SparseFormat::kCsr);
}

TEST_F(Sparse, MistakesInACallAreNamed) {
  const SparsePattern pattern = Tridiagonal(2);
  const Values four(4, 1);
  const SparseMatrix a(pattern, four);
  Values out;
  EXPECT_TRUE(Fails(client_.Ilu0({pattern, Values(3)}, out), Reason::kShapeMismatch, "needs 4 values"));
  EXPECT_TRUE(Fails(client_.Ilu0({pattern, {}}, out), Reason::kInvalidParameter, "a.values is required"));
  EXPECT_TRUE(Fails(client_.Ilu0(a, out, {.tolerance = NAN}), Reason::kInvalidParameter, "tolerance"));
  EXPECT_TRUE(Fails(client_.SparseGemv(a, four, out), Reason::kShapeMismatch, "needs 2 entries"));
  EXPECT_TRUE(Fails(client_.SparseGemv(a, std::vector<float>(2), out), Reason::kUnsupportedDtype, "x must be"));
  EXPECT_TRUE(Fails(client_.SparseRepack(a, Tridiagonal(3), out), Reason::kShapeMismatch, "onto"));
  EXPECT_TRUE(Fails(client_.SparseGemv(a, pattern, out), Reason::kInvalidParameter, "a tensor is needed"));
  EXPECT_TRUE(Fails(client_.Put(pattern), Reason::kInvalidParameter, "a tensor is needed"));

  Program with_tensor;
  with_tensor.Apply("ilu0", {four, Narrow(4)});
  EXPECT_TRUE(Fails(client_.Run(with_tensor), Reason::kInvalidParameter, "a sparse pattern is needed"));
  Program with_complex;
  with_complex.Apply("ilu0", {four, pattern}, Attributes().Set("tolerance", Complex(1, 1)));
  EXPECT_TRUE(Fails(client_.Run(with_complex), Reason::kInvalidParameter, "must be real"));
}

}  // namespace
}  // namespace linalgd::test

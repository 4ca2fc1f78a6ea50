// Eigen's types as inputs and outputs.
#include <Eigen/Core>

#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using Eigen::Matrix2d;
using Eigen::MatrixXd;
using Eigen::RowVectorXd;
using Eigen::Vector2d;
using Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

testing::AssertionResult Same(const MatrixXd& actual, const MatrixXd& expected) {
  if (actual.rows() == expected.rows() && actual.cols() == expected.cols() && actual == expected) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got\n" << actual << "\nfor\n" << expected;
}

class EigenTypes : public ClientTest {
 protected:
  MatrixXd Integers(int64_t rows, int64_t columns) {
    MatrixXd matrix(rows, columns);
    std::generate_n(matrix.data(), matrix.size(), [&] { return Between(random_, -9, 9); });
    return matrix;
  }

  // The matrix that the daemon takes `input` for.
  MatrixXd Received(const Input& input) {
    MatrixXd copy;
    Must(client_.Add(input, 0, copy));
    return copy;
  }
};

TEST_F(EigenTypes, MatricesViewsAndExpressionsAreInputs) {
  const MatrixXd a = Integers(5, 6);
  const RowMajor by_rows = a;
  const Eigen::Map<const MatrixXd, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>> sparse(a.data(), 2, 3, {10, 2});
  EXPECT_TRUE(Same(Received(a), a));
  EXPECT_TRUE(Same(Received(by_rows), a));
  EXPECT_TRUE(Same(Received(a.array()), a));
  EXPECT_TRUE(Same(Received(a.transpose()), a.transpose()));
  EXPECT_TRUE(Same(Received(a.block(1, 2, 3, 2)), a.block(1, 2, 3, 2)));
  EXPECT_TRUE(Same(Received(by_rows.block(1, 2, 3, 2)), a.block(1, 2, 3, 2)));
  EXPECT_TRUE(Same(Received(sparse), sparse));
  EXPECT_TRUE(Same(Received(a.row(2)), a.row(2).transpose()));
  EXPECT_TRUE(Same(Received(by_rows.col(2)), a.col(2)));
  EXPECT_TRUE(Same(Received(a.diagonal()), a.diagonal()));
  EXPECT_TRUE(Same(Received(a.reverse()), a.reverse()));
  EXPECT_TRUE(Same(Received(2 * a + a), 3 * a));
  EXPECT_TRUE(Same(Received(MatrixXd::Identity(2, 3)), MatrixXd::Identity(2, 3)));
}

TEST_F(EigenTypes, OwnersAreResizedAndViewsAreFilledInPlace) {
  const MatrixXd a = Integers(2, 3);
  const MatrixXd b = Integers(3, 4);
  const MatrixXd product = a.lazyProduct(b);
  RowMajor by_rows(1, 1);
  Must(client_.Gemm(a, b, by_rows));
  EXPECT_TRUE(Same(by_rows, product));
  MatrixXd both = a;
  Must(client_.Gemm(both, b, both));
  EXPECT_TRUE(Same(both, product));

  MatrixXd canvas = MatrixXd::Constant(6, 6, 99);
  MatrixXd expected = canvas;
  Must(client_.Gemm(a, b, canvas.block(1, 1, 2, 4)));
  Must(client_.Gemv(b, a.row(0), canvas.row(5).head(4), {.trans = Transpose::kTranspose}));
  expected.block(1, 1, 2, 4) = product;
  expected.block(5, 0, 1, 4) = product.row(0);
  EXPECT_TRUE(Same(canvas, expected));

  Matrix2d fixed;
  VectorXd vector;
  EXPECT_TRUE(Fails(client_.Gemm(a, b, fixed), Reason::kShapeMismatch, "[2, 4]"));
  EXPECT_TRUE(Fails(client_.Gemm(a, b, vector), Reason::kShapeMismatch, "[2, 4]"));
  EXPECT_TRUE(Fails(client_.Gemm(a, b, canvas.block(0, 0, 4, 2)), Reason::kShapeMismatch, "[4, 2]"));
}

TEST_F(EigenTypes, VectorsKeepTheirOrientation) {
  const VectorXd column = Integers(3, 1);
  const RowVectorXd row = Integers(1, 3);
  MatrixXd result;
  Must(client_.Gemm(column, row, result));
  EXPECT_TRUE(Same(result, column.lazyProduct(row)));
  Must(client_.Gemm(row, column, result));
  EXPECT_TRUE(Same(result, row.lazyProduct(column)));
  Must(client_.Add(MatrixXd(column), column, result));
  EXPECT_TRUE(Same(result, 2 * column));

  // Except that a vector broadcasts over a matrix as in NumPy.
  const MatrixXd square = Integers(3, 3);
  Must(client_.Add(square, column, result));
  EXPECT_TRUE(Same(result, square.rowwise() + column.transpose()));
}

TEST_F(EigenTypes, ListsAreBatches) {
  // As many items as rows, where a list of vectors could pass for one matrix.
  for (const int count : {0, 1, 2, 100}) {
    SCOPED_TRACE(count);
    std::vector<Matrix2d> fixed;
    std::vector<MatrixXd> separate;
    std::vector<Vector2d> expected;
    for (int i = 0; i < count; ++i) {
      const Matrix2d matrix{{0, 2}, {4, 1.0 * i}};
      separate.emplace_back(fixed.emplace_back(matrix));
      expected.emplace_back(i, 3 - i);
    }
    std::vector<VectorXd> b;
    std::vector<Vector2d> x(1);
    Must(chunked_.Gemv(fixed, expected, b));
    ASSERT_EQ(b.size(), count);
    for (int i = 0; i < count; ++i) EXPECT_TRUE(Same(b[i], fixed[i] * expected[i]));
    EXPECT_EQ(Must(chunked_.Solve(separate, b, x)).info().size(), count);
    EXPECT_TRUE(x == expected);

    std::vector<MatrixXd> squares;
    Must(chunked_.Gemm(separate, separate, squares));
    ASSERT_EQ(squares.size(), count);
    for (int i = 0; i < count; ++i) EXPECT_TRUE(Same(squares[i], fixed[i] * fixed[i]));
  }
}

TEST_F(EigenTypes, AListOfVectorsAddsItemByItem) {
  const std::vector<Vector2d> vectors = {{1, 2}, {3, 4}};
  const std::vector<double> weights = {10, 100};
  std::vector<double> sum;
  Must(client_.Add(vectors, Vector2d(10, 20), sum));
  EXPECT_THAT(sum, ElementsAre(11, 22, 13, 24));
  Must(client_.Add(vectors, vectors, sum, {.alpha = Dense(weights.data(), {2, 1})}));
  EXPECT_THAT(sum, ElementsAre(11, 22, 303, 404));
  Must(client_.Add(vectors, std::vector<MatrixXd>(2, MatrixXd::Ones(2, 1)), sum));
  EXPECT_THAT(sum, ElementsAre(2, 3, 4, 5));
}

TEST_F(EigenTypes, SolversTakeMatricesVectorsAndLists) {
  const Matrix2d a{{4, 2}, {2, 5}};
  MatrixXd c;
  Must(client_.Cholesky(a, c, {.triangle = Triangle::kUpper}));
  EXPECT_TRUE(Same(c, Matrix2d{{2, 1}, {0, 2}}));
  std::vector<Vector2d> x;
  Must(client_.TriangularSolve(c.transpose(), std::vector<Vector2d>{{2, 5}, {4, 2}}, x));
  EXPECT_TRUE(x == std::vector<Vector2d>({{1, 2}, {2, 0}}));

  double number = 0;
  Must(client_.Det(a, number));
  EXPECT_EQ(number, 16);
  VectorXd dets;
  Must(client_.Det(std::vector<MatrixXd>{a, c}, dets));
  EXPECT_TRUE(Same(dets, Vector2d(16, 4)));
  Must(client_.LeastSquares(VectorXd::Ones(2), Vector2d(1, 5), number));
  EXPECT_NEAR(number, 3, kRounding);

  Eigen::VectorXf narrow;
  Must(client_.Astype(Vector2d(0.1, 2), DType::kFloat32, narrow));
  EXPECT_TRUE(Same(narrow.cast<double>(), Vector2d(0.1F, 2)));
}

TEST_F(EigenTypes, AProgramKeepsTemporariesAlive) {
  const MatrixXd a = Integers(4, 4);
  MatrixXd sum;
  Program program;
  const Value first = program.Add(MatrixXd(2 * a), a);
  program.Store(program.Add(first, 4 * a), sum);
  Must(client_.Run(program));
  EXPECT_TRUE(Same(sum, 7 * a));
}

TEST_F(EigenTypes, HalvesAreFloat16) {
  const Eigen::Matrix<Eigen::half, 2, 1> vector(Eigen::half(3), Eigen::half(4));
  std::vector<float> norm;
  Must(client_.Gemm(vector.transpose(), vector, norm, {.result_dtype = DType::kFloat32}));
  EXPECT_THAT(norm, ElementsAre(25));
}

}  // namespace
}  // namespace linalgd::test

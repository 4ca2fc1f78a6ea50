// Eigen's sparse types as inputs.
#include <Eigen/SparseCore>

#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ByColumns = Eigen::SparseMatrix<double>;
using ByRows = Eigen::SparseMatrix<double, Eigen::RowMajor, int64_t>;

static_assert(!std::is_convertible_v<ByColumns, Input>, "dense operations take no sparse matrix");
static_assert(!std::is_convertible_v<MatrixXd, SparseMatrix>);

class EigenSparseTypes : public ClientTest {
 protected:
  testing::AssertionResult Holds(const SparseMatrix& a, const MatrixXd& expected) const {
    MatrixXd dense;
    Must(client_.SparseToDense(a, dense));
    if (dense.rows() == expected.rows() && dense.cols() == expected.cols() && dense == expected) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "got\n" << dense << "\nfor\n" << expected;
  }

  const MatrixXd dense_{{4, 0, 1}, {0, 5, 0}, {2, 3, 6}, {0, 0, 7}};
};

TEST_F(EigenSparseTypes, EitherOrderAndIndexWidthCompressedOrNot) {
  const auto check = [&](auto a, SparseFormat format) {
    EXPECT_EQ(SparsePattern(a).layout().format, format);
    EXPECT_TRUE(Holds(a, dense_));
    a.reserve(std::vector(a.outerSize(), 2));
    a.insert(1, 0) = 8;
    ASSERT_FALSE(a.isCompressed());
    MatrixXd fuller = dense_;
    fuller(1, 0) = 8;
    EXPECT_TRUE(Holds(a, fuller));
    EXPECT_EQ(SparsePattern(a).stored_values(), a.nonZeros());
  };
  check(ByColumns(dense_.sparseView()), SparseFormat::kCsc);
  check(ByRows(dense_.sparseView()), SparseFormat::kCsr);
  EXPECT_TRUE(Holds(ByColumns(2, 3), MatrixXd::Zero(2, 3)));
  EXPECT_TRUE(Holds(ByColumns(), MatrixXd()));
}

TEST_F(EigenSparseTypes, BlocksVectorsAndExpressions) {
  const ByColumns a = dense_.sparseView();
  EXPECT_TRUE(Holds(a.transpose(), dense_.transpose()));
  EXPECT_TRUE(Holds(a.rightCols(2), dense_.rightCols(2)));
  EXPECT_TRUE(Holds(a.bottomRows(2), dense_.bottomRows(2)));
  EXPECT_TRUE(Holds(2 * a, 2 * dense_));
  EXPECT_TRUE(Holds(Eigen::SparseVector<double>(a.col(2)), dense_.col(2)));
}

TEST_F(EigenSparseTypes, ValuesAreReadInPlaceUnlessTheyAreATemporarys) {
  using Map = Eigen::Map<const ByColumns>;
  ByColumns a = dense_.sparseView();
  const SparseMatrix direct = a;
  const SparseMatrix mapped = Map(4, 3, a.nonZeros(), a.outerIndexPtr(), a.innerIndexPtr(), a.valuePtr());
  const SparseMatrix temporary = ByColumns(a);
  a.coeffs() *= 2;
  EXPECT_TRUE(Holds(direct, 2 * dense_));
  EXPECT_TRUE(Holds(mapped, 2 * dense_));
  EXPECT_TRUE(Holds(temporary, dense_));

  const std::array falling = {0, 4, 2, 7};
  const SparsePattern bad = Map(4, 3, a.nonZeros(), falling.data(), a.innerIndexPtr(), a.valuePtr());
  EXPECT_TRUE(Fails(bad.status(), Reason::kIndexOutOfRange, "offsets[2]"));
}

TEST_F(EigenSparseTypes, BatchesOfValuesAndFactorsInPlace) {
  const MatrixXd square = dense_.topRows(3);
  const ByColumns a = square.sparseView();
  const std::vector<VectorXd> values = {a.coeffs(), 2 * a.coeffs()};
  const VectorXd wanted{{2, 4, 6}};
  std::vector<VectorXd> x;
  Must(client_.IterativeSolve({a, values}, square * wanted, x, {.rtol = 1e-13}));
  ASSERT_EQ(x.size(), 2);
  EXPECT_TRUE(x[0].isApprox(wanted, kRounding));
  EXPECT_TRUE(x[1].isApprox(wanted / 2, kRounding));

  ByColumns lu = a;
  Must(client_.Ilu0(lu, lu.coeffs()));
  EXPECT_TRUE(MatrixXd(lu).isApprox(MatrixXd{{4, 0, 1}, {0, 5, 0}, {0.5, 0.6, 5.5}}, kRounding));
}

}  // namespace
}  // namespace linalgd::test

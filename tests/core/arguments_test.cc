// How arguments are read, and how bad ones are refused. The fixture checks that the next call succeeds.
#include <limits>

#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();
constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Array Eye3() { return {{3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}}; }

class ArgumentsTest : public DeviceTest {
 protected:
  testing::AssertionResult Refuses(const Program& program, Reason reason, std::string_view text = "") {
    return Fails(Try(program), reason, text);
  }
};

TEST_P(ArgumentsTest, RightHandSideIsAVectorOnlyWithOneAxis) {
  const TensorSpec a = Inline({{2, 2, 2}, {1, 0, 0, 1, 2, 0, 0, 2}});
  EXPECT_EQ(Compute(Call("solve", {a, Inline({{2, 2}, {2, 4, 6, 8}})})), (Array{{2, 2, 2}, {2, 4, 6, 8, 1, 2, 3, 4}}));
  EXPECT_EQ(Compute(Call("solve", {a, Inline({{2}, {2, 4}})})), (Array{{2, 2}, {2, 4, 1, 2}}));
}

TEST_P(ArgumentsTest, OneMatrixSolvesABatchOfRightHandSides) {
  const Program program = Call("solve", {Inline({{1, 2, 2}, {0, 2, 4, 0}}), Inline({{3, 2, 1}, {2, 8, 2, 8, 2, 8}})});
  const Outcome outcome = Must(Try(program));
  EXPECT_EQ(Returned(outcome.outputs[0]), (Array{{3, 2, 1}, {2, 1, 2, 1, 2, 1}}));
  EXPECT_EQ(Returned(outcome.infos.at(0)), Int32s({3}, {0, 0, 0}));
}

TEST_P(ArgumentsTest, StrideOfAnAxisOfSizeOneMeansNothing) {
  for (const int64_t stride : Dims{1, 4, 0, -7, kInt64Max, kInt64Min}) {
    const TensorSpec a = Viewed(Inline(Full({1}, 3)), {1, 1}, {stride, stride});
    const TensorSpec b = Viewed(Inline(Counting({4})), {1, 4}, {stride, 1});
    EXPECT_EQ(Compute(Call("gemm", {a, b})), (Array{{1, 4}, {0, 3, 6, 9}})) << stride;
  }
}

TEST_P(ArgumentsTest, ColumnMajorOperandKeepsItsMeaning) {
  const TensorSpec a = Viewed(Inline({{6}, {0, 3, 1, 4, 2, 5}}), {2, 3}, {1, 2});
  EXPECT_EQ(Compute(Call("gemm", {a, Inline(Eye3())})), Counting({2, 3}));
}

TEST_P(ArgumentsTest, EmptyInnerAxisGivesBetaC) {
  const auto gemm = [&](double c, double beta) {
    const Operands operands = {Inline(Full({2, 0}, 0)), Inline(Full({0, 3}, 0)), Inline(Full({2, 3}, c))};
    return Compute(Call("gemm", operands, Attributes().Set("beta", beta)));
  };
  EXPECT_EQ(gemm(1, 3), Full({2, 3}, 3));
  EXPECT_EQ(gemm(kNan, 0), Full({2, 3}, 0));
}

TEST_P(ArgumentsTest, EmptySystemsStillReportInfo) {
  const Outcome no_rows = Must(Try(Call("solve", {Inline(Full({0, 0}, 0)), Inline(Full({0, 3}, 0))})));
  EXPECT_EQ(Returned(no_rows.outputs[0]), Full({0, 3}, 0));
  EXPECT_EQ(Returned(no_rows.infos.at(0)), Int32s({}, {0}));
  const Outcome no_columns = Must(Try(Call("solve", {Inline(Full({3, 3}, 0)), Inline(Full({3, 0}, 0))})));
  EXPECT_EQ(Returned(no_columns.outputs[0]), Full({3, 0}, 0));
  EXPECT_EQ(Returned(no_columns.infos.at(0)), Int32s({}, {1}));
}

TEST_P(ArgumentsTest, EmptyViewMayHaveAnyStridesAndOffset) {
  EXPECT_EQ(Compute(Echo(Viewed(Inline(Full({0}, 0)), {3, 0}, {kInt64Max, kInt64Min}, -5))), Full({3, 0}, 0));
}

TEST_P(ArgumentsTest, HugeEmptyResultCostsNothing) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  const TensorSpec pivots = Viewed(Inline(Int32s({1}, {1})), {kHuge}, {0});
  EXPECT_EQ(Compute(Call("swap_rows", {Ones({kHuge, 0}), pivots})), Full({kHuge, 0}, 0));
  EXPECT_EQ(Compute(Call("gemm", {Ones({kHuge, 0, 2}), Ones({2, 3})})), Full({kHuge, 0, 3}, 0));
}

TEST_P(ArgumentsTest, RefusesShapesThatDoNotMatch) {
  constexpr Reason kReason = Reason::kShapeMismatch;
  EXPECT_TRUE(
      Refuses(Call("solve", {Ones({2, 3}), Ones({2})}), kReason, "solve: a must be square, but has shape [2, 3]"));
  EXPECT_TRUE(Refuses(Call("solve", {Ones({2, 2}), Ones({3, 1})}), kReason, "b of shape [3, 1] needs 2 rows"));
  EXPECT_TRUE(Refuses(Call("solve", {Ones({2, 2}), Inline(Full({}, 1))}), kReason, "b needs at least 1 axis"));
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({3}), Ones({3, 3})}), kReason, "a needs at least 2 axes"));
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({2, 3}), Ones({3, 2})}, Attributes().Set("trans_b", Transpose::kTranspose)),
                      kReason, "b of shape [3, 2], transposed, needs 3 rows"));
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({2, 2}), Ones({2, 2}), Ones({1, 2})}), kReason, "c of shape [1, 2]"));
  EXPECT_TRUE(Refuses(Call("gemv", {Ones({2, 3}), Ones({2})}), kReason, "x of shape [2] needs 3 entries"));
  EXPECT_TRUE(Refuses(Call("dgmm", {Ones({2, 3}), Ones({2})}), kReason, "d on the right needs 3 entries"));
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({2, 1, 1}), Ones({3, 1, 1})}), kReason, "do not broadcast"));
  EXPECT_TRUE(Refuses(Call("add", {Ones({0}), Ones({2})}), kReason, "do not broadcast"));
}

TEST_P(ArgumentsTest, ConvertsNothing) {
  constexpr Reason kReason = Reason::kUnsupportedDtype;
  const auto of = [](DType dtype) { return Inline(Full({1, 1}, 1, dtype)); };
  EXPECT_TRUE(Refuses(Call("gemm", {of(DType::kFloat32), of(DType::kFloat64)}), kReason, "b must be float32"));
  EXPECT_TRUE(Refuses(Call("gemm", {of(DType::kInt32), of(DType::kInt32)}), kReason, "but is int32"));
  EXPECT_TRUE(Refuses(Call("lu_factor", {of(DType::kFloat16)}), kReason, "but is float16"));
  EXPECT_TRUE(Refuses(Call("swap_rows", {Ones({1, 1}), of(DType::kInt64)}), kReason, "pivots must be int32"));
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({1, 1}), Ones({1, 1})}, Attributes().Set("result_dtype", DType::kFloat32)),
                      kReason, "result_dtype must be float64"));
  TensorSpec relabelled = Handle(Put(Counting({2})));
  relabelled.dtype = DType::kInt64;
  EXPECT_TRUE(Refuses(Echo(relabelled), kReason, "dtype says int64"));
}

TEST_P(ArgumentsTest, RefusesBadParameters) {
  constexpr Reason kReason = Reason::kInvalidParameter;
  const TensorSpec one = Inline(Full({1, 1}, 1, DType::kFloat32));
  EXPECT_TRUE(Refuses(Call("gemm", {one}), kReason, "b is required"));
  EXPECT_TRUE(Refuses(Call("gemm", {one, one}, Attributes().Set("beta", 1.0)), kReason, "c is required"));
  EXPECT_TRUE(Refuses(Call("gemm", {one, one}, Attributes().Set("alpha", Number(0, 1))), kReason, "must be real"));
  EXPECT_TRUE(Refuses(Call("gemm", {one, one}, Attributes().Set("alpha", 1e300)), kReason, "must fit float32"));

  const auto swap = [](const char* name, int64_t value) {
    return Call("swap_rows", {Ones({3, 1}), Inline(Int32s({2}, {1, 2}))}, Attributes().Set(name, value));
  };
  EXPECT_TRUE(Refuses(swap("increment", 0), kReason, "increment"));
  EXPECT_TRUE(Refuses(swap("increment", kInt64Min), kReason, "increment"));
  EXPECT_TRUE(Refuses(swap("k1", 0), kReason, "k1"));
  EXPECT_TRUE(Refuses(swap("k2", kInt64Max), kReason, "a has 3 rows"));
  EXPECT_TRUE(Refuses(swap("k2", 3), Reason::kShapeMismatch, "pivots needs"));
}

TEST_P(ArgumentsTest, SolversRefuseBadShapesAndTypes) {
  const auto half = [] { return Inline(Full({1, 1}, 1, DType::kFloat16)); };
  for (const char* name : {"cholesky", "inverse", "det", "slogdet"}) {
    EXPECT_TRUE(Refuses(Call(name, {Ones({3, 2})}), Reason::kShapeMismatch, "a must be square")) << name;
    EXPECT_TRUE(Refuses(Call(name, {Ones({3})}), Reason::kShapeMismatch, "a needs at least 2 axes")) << name;
    EXPECT_TRUE(Refuses(Call(name, {half()}), Reason::kUnsupportedDtype, "but is float16")) << name;
  }
  for (const std::string_view name : {"cholesky_solve", "positive_solve", "triangular_solve", "least_squares",
                                      "solve_with_report", "positive_solve_with_report"}) {
    SCOPED_TRACE(name);
    if (name != "least_squares") {
      EXPECT_TRUE(Refuses(Call(name, {Ones({2, 3}), Ones({2})}), Reason::kShapeMismatch, "must be square"));
    }
    EXPECT_TRUE(Refuses(Call(name, {Ones({2, 2}), Ones({3, 1})}), Reason::kShapeMismatch, "needs 2 rows"));
    EXPECT_TRUE(Refuses(Call(name, {Ones({2, 1, 1}), Ones({3, 1, 1})}), Reason::kShapeMismatch, "do not broadcast"));
    EXPECT_TRUE(Refuses(Call(name, {Ones({2, 2})}), Reason::kInvalidParameter, "b is required"));
    EXPECT_TRUE(Refuses(Call(name, {half(), half()}), Reason::kUnsupportedDtype, "but is float16"));
    EXPECT_TRUE(Refuses(Call(name, {Ones({1, 1}), half()}), Reason::kUnsupportedDtype, "b must be float64"));
  }
}

TEST_P(ArgumentsTest, LeastSquaresRefusesABadTolerance) {
  for (const double tolerance : {-1.0, kNan, std::numeric_limits<double>::infinity()}) {
    EXPECT_TRUE(Refuses(Call("least_squares", {Ones({2, 1}), Ones({2})}, Attributes().Set("tolerance", tolerance)),
                        Reason::kInvalidParameter, "tolerance"));
  }
}

TEST_P(ArgumentsTest, AstypeSaysWhyItRefuses) {
  constexpr Reason kReason = Reason::kUnsupportedDtype;
  const auto astype = [](DType from, DType to) {
    return Call("astype", {Inline(Full({2}, 1, from))}, Attributes().Set("dtype", to));
  };
  EXPECT_TRUE(Refuses(Call("astype", {Ones({2})}), Reason::kInvalidParameter, "dtype is required"));
  EXPECT_TRUE(Refuses(astype(DType::kFloat64, static_cast<DType>(99)), kReason, "must name a type, but is 99"));
  EXPECT_TRUE(Refuses(astype(DType::kComplex64, DType::kFloat64), kReason, "drop its imaginary parts"));
  EXPECT_TRUE(Refuses(astype(DType::kFloat32, DType::kInt64), kReason, "float32 cannot become int64"));
  EXPECT_TRUE(Refuses(astype(DType::kInt64, DType::kInt32), kReason, "int64 cannot become int32"));
}

TEST_P(ArgumentsTest, RefusesTheWrongNumberOfBytes) {
  constexpr Reason kReason = Reason::kInvalidTensor;
  const auto sized = [](size_t bytes) {
    return TensorSpec{.dtype = DType::kFloat64, .shape = {2}, .source = Bytes(std::vector<std::byte>(bytes))};
  };
  for (const size_t bytes : {0, 8, 15, 17, 24}) {
    EXPECT_TRUE(Refuses(Echo(sized(bytes)), kReason, "needs 16 bytes of data, but has " + std::to_string(bytes)));
  }
  EXPECT_TRUE(Refuses(Echo(Viewed(sized(17), {2}, {1})), kReason, "whole float64 elements"));
  TensorSpec untyped = sized(16);
  untyped.dtype.reset();
  EXPECT_TRUE(Refuses(Echo(untyped), kReason, "dtype is required"));
}

TEST_P(ArgumentsTest, RefusesViewsThatLeaveTheirStorage) {
  const Array six = Counting({6});
  for (const TensorSpec& source : {Inline(six), Handle(Put(six)), Ref("six")}) {
    const auto refuses = [&](const Dims& shape, const Dims& strides, int64_t offset, std::string_view text) {
      Program program = Echo(Viewed(source, shape, strides, offset));
      program.inputs.insert(program.inputs.begin(), {"six", Inline(six)});
      return Refuses(program, Reason::kInvalidTensor, text);
    };
    EXPECT_TRUE(refuses({2, 3}, {4, 1}, 0, "reaches element 6"));
    EXPECT_TRUE(refuses({2, 3}, {}, 1, "reaches element 6"));
    EXPECT_TRUE(refuses({2, 3}, {-3, 1}, 2, "reaches element -1"));
    EXPECT_TRUE(refuses({}, {}, 6, "reaches element 6"));
    EXPECT_TRUE(refuses({1}, {1}, kInt64Min, "outside a storage of 6"));
    EXPECT_TRUE(refuses({2, 3}, {1}, 0, "needs 2 strides"));
    EXPECT_TRUE(refuses({5}, {int64_t{1} << 62}, 0, "overflows"));
    EXPECT_TRUE(refuses({2, 2}, {kInt64Min, kInt64Min}, 0, "overflows"));
    EXPECT_TRUE(refuses({2}, {1}, kInt64Max, "overflows"));
  }
}

TEST_P(ArgumentsTest, RefusesImpossibleShapes) {
  constexpr int64_t kBig = int64_t{1} << 32;
  for (const Dims& shape : {Dims{-1}, Dims{-2, -2}, Dims{kBig, kBig}, Dims{0, kInt64Max}, Dims(kMaxRank + 1, 1)}) {
    EXPECT_TRUE(Refuses(Echo(Ones(shape)), Reason::kInvalidTensor));
    EXPECT_TRUE(Fails(engine->Allocate(caller, {.shape = shape}), Reason::kInvalidTensor));
  }
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({kBig, 1}), Ones({1, kBig})}), Reason::kInvalidTensor, "gemm: c: shape"));
  EXPECT_TRUE(Refuses(Call("add", {Ones({kBig, 1}), Ones({kBig})}), Reason::kInvalidTensor, "overflows"));
}

TEST_P(ArgumentsTest, RefusesWhatIsTooLargeBeforeReadingIt) {
  const auto unread = [](const Dims& shape, DType dtype) {
    const InlineData data{ElementCount(shape) * SizeOf(dtype), [](std::byte*) { ADD_FAILURE() << "gathered"; }};
    return TensorSpec{.dtype = dtype, .shape = shape, .source = data};
  };
  const auto outer = [&](int64_t n, DType dtype) {
    return Call("gemm", {unread({n, 1}, dtype), unread({1, n}, dtype)});
  };
  EXPECT_TRUE(Refuses(outer(16384, DType::kFloat64), Reason::kOutputTooLarge, "2 GiB"));
  EXPECT_TRUE(Refuses(outer(46341, DType::kFloat16), Reason::kOutputTooLarge, "4 GiB"));
  EXPECT_TRUE(Refuses(Keeping(outer(46341, DType::kFloat16)), Reason::kTooLarge, "resident"));
  EXPECT_TRUE(Refuses(outer(4096, DType::kFloat64), Reason::kTooLarge, "working"));
  EXPECT_TRUE(Refuses(Call("gemm", {Ones({32, int64_t{1} << 42}), Ones({int64_t{1} << 42, 32})}), Reason::kTooLarge,
                      "--max-flops"));

  Program as_doubles = outer(16384, DType::kFloat16);
  as_doubles.reply_as_doubles = true;
  EXPECT_TRUE(Refuses(as_doubles, Reason::kOutputTooLarge, "2 GiB"));
}

TEST_P(ArgumentsTest, RefusesPivotsOutOfRangeWhereverTheyLive) {
  const std::pair<std::vector<Number>, const char*> cases[] = {{{0, 2, 3}, "pivots[0] is 0"},
                                                               {{1, 2, 4}, "pivots[2] is 4"},
                                                               {{-1, 2, 3}, "pivots[0] is -1"},
                                                               {{1, 2, 2147483647}, "pivots[2] is 2147483647"}};
  for (const auto& [values, text] : cases) {
    const Array bad = Int32s({3}, values);
    for (const TensorSpec& pivots : {Inline(bad), Handle(Put(bad, Device::kCpu)), Handle(Put(bad, device()))}) {
      EXPECT_TRUE(Refuses(Call("lu_solve", {Inline(Eye3()), pivots, Ones({3, 1})}), Reason::kIndexOutOfRange, text));
      EXPECT_TRUE(Refuses(Call("lu_solve", {Inline(Eye3()), pivots, Ones({3, 0})}), Reason::kIndexOutOfRange, text));
      EXPECT_TRUE(Refuses(Call("swap_rows", {Inline(Eye3()), pivots}), Reason::kIndexOutOfRange, text));
    }
  }
}

TEST_P(ArgumentsTest, FindsOneBadPivotInAStridedBatch) {
  Array storage = Full({3, 2001, 2}, 1, DType::kInt32);
  storage.values[(1 * 2001 + 1900) * 2 + 1] = 3;
  const TensorSpec pivots = Viewed(Inline(storage), {3, 2000, 2}, {4002, 2, 1});
  EXPECT_TRUE(Refuses(Call("swap_rows", {Ones({2, 1}), pivots}), Reason::kIndexOutOfRange,
                      "swap_rows: pivots must be from 1 to 2, but pivots[1, 1900, 1] is 3"));
}

TEST_P(ArgumentsTest, ChecksPivotsThatAnEarlierStepComputed) {
  const Program program{.steps = {MakeStep("f", "lu_factor", {Inline({{3, 1}, {1, 2, 3}})}),
                                  MakeStep("p", "swap_rows", {Ones({2, 1}), Ref("f.pivots")})}};
  EXPECT_TRUE(Refuses(program, Reason::kIndexOutOfRange, "step p: swap_rows: pivots must be from 1 to 2"));
}

TEST_P(ArgumentsTest, ChecksOnlyThePivotsThatAreUsed) {
  const auto swap = [](double last) {
    return Call("swap_rows", {Inline(Counting({3})), Inline(Int32s({4}, {99, 3, 99, last}))},
                Attributes().Set("k1", 2).Set("k2", 3).Set("increment", 2));
  };
  EXPECT_EQ(Compute(swap(1)), (Array{{3}, {1, 2, 0}}));
  EXPECT_TRUE(Refuses(swap(4), Reason::kIndexOutOfRange, "pivots[3] is 4"));
}

INSTANTIATE_TEST_SUITE_P(Core, ArgumentsTest, BothDevices(), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::test

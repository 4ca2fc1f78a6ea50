// How a batch is cut, and how the caller's memory lies, must not show in the results.
#include <thread>

#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

class Chunking : public ClientTest {
 protected:
  // A shape whose batch broadcasts to `batch`.
  Dims Within(Dims batch, const Dims& item) {
    for (int64_t& size : batch) size = Between(random_, 0, 3) == 0 ? 1 : size;
    if (Between(random_, 0, 3) == 0) batch.erase(batch.begin(), batch.begin() + Between(random_, 0, std::ssize(batch)));
    return Joined(batch, item);
  }

  static Dims BatchOf(const Tensor<>& matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }
};

TEST_F(Chunking, RandomProgramsMatchPlainLoopsAndTheUnchunkedCall) {
  const std::array clients = {WithChunksOf(64), WithChunksOf(300), chunked_};
  int cut = 0;
  constexpr int kSeeds = 150;
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    Dims batch(Between(random_, 0, 3));
    for (int64_t& size : batch) size = Between(random_, seed % 10 == 0 ? 0 : 1, 5);
    const int64_t n = Between(random_, 1, 5);
    const int64_t k = Between(random_, 1, 4);
    const int64_t columns = Between(random_, 1, 4);
    const auto a = Invertible(Within(batch, {n, n}));
    const auto left = Any(Within(batch, {n, k}));
    const auto right = Any(Within(batch, {k, columns}));
    const auto shift = Any(Within(batch, {1, columns}));
    const auto product = Product(left, right);
    const auto b = Tabulate(*linalg::BroadcastShapes(product.shape(), shift.shape()),
                            [&](const Dims& i) { return product[i] + shift[i]; });

    const auto run = [&](const Client& client) {
      auto x = Blank(Product(a, b).shape());
      auto pivots = Blank<int32_t>(Joined(BatchOf(a), {n}));
      auto fetched = Blank(product.shape());
      Resident kept;
      Program program;
      const Input left_input = seed % 3 == 0 ? Input(Must(client.Put(left.array()))) : Input(left.array());
      const Value gemm = program.Gemm(left_input, right.array());
      const Factors factors = program.LuFactor(a.array());
      program.Store(gemm, kept);
      program.Store(factors.pivots, pivots.array());
      program.Store(program.LuSolve(factors.lu, factors.pivots, program.Add(gemm, shift.array())), x.array());
      const Report report = Must(client.Run(program, best_device_));
      cut += ChunksOf(report) > 1;
      Must(client.Get(kept, fetched.array()));
      EXPECT_TRUE(Matches(fetched, product));
      const auto ax = Product(a, x);
      EXPECT_TRUE(Matches(ax, Tabulate(ax.shape(), [&](const Dims& i) { return b[i]; }), kRounding));
      return std::tuple(x, pivots, report.infos);
    };
    const auto [whole_x, whole_pivots, whole_infos] = run(client_);
    const auto [x, pivots, infos] = run(clients[Between(random_, 0, 2)]);
    EXPECT_TRUE(Matches(x, whole_x, kRounding));
    EXPECT_TRUE(Matches(pivots, whole_pivots));
    EXPECT_EQ(infos, whole_infos);
  }
  EXPECT_GT(cut, kSeeds / 4);
}

TEST_F(Chunking, PaddedReversedAndRepeatedMemory) {
  const auto padded_columns = Tensor({40, 3, 4}, {25, 1, 5}).Filled(random_);
  const auto reversed = Tensor({40, 4, 2}, {-8, -2, -1}).Filled(random_);
  const auto repeated = Tensor({40, 4, 2}, {0, 1, 0}).Filled(random_);
  for (const Client& client : {client_, chunked_}) {
    for (const Tensor<>& b : {reversed, repeated}) {
      Tensor c({40, 3, 2}, {-20, 2, -7});
      Must(client.Gemm(padded_columns.array(), b.array(), c.array()));
      EXPECT_TRUE(Matches(c, Product(padded_columns, b)));
    }
  }
}

TEST_F(Chunking, SeparateMatricesAreOneBatch) {
  const auto b = Any({4, 2});
  for (const Client& client : {client_, chunked_, WithChunksOf(64)}) {
    std::vector<Tensor<>> a;
    std::vector<Tensor<>> c;
    std::vector<Array<const double>> inputs;
    std::vector<Array<double>> outputs;
    for (int i = 0; i < 30; ++i) {
      inputs.push_back(std::as_const(a.emplace_back(Any({20, 4}))).array());
      outputs.push_back(c.emplace_back(Blank({20, 2})).array());
    }
    Must(client.Gemm(inputs, b.array(), outputs));
    for (size_t i = 0; i < a.size(); ++i) EXPECT_TRUE(Matches(c[i], Product(a[i], b)));
  }
}

TEST_F(Chunking, InfoNamesTheFailedItems) {
  constexpr int64_t kCount = 200;
  auto a = Invertible({kCount, 3, 3});
  const auto expected = Any({kCount, 3, 1});
  const auto b = Product(a, expected);
  std::vector<int32_t> info(kCount, 0);
  for (const int64_t item : {0, 77, 199}) {
    info[item] = 1 + item % 3;
    for (int64_t row = 0; row < 3; ++row) a[{item, row, item % 3}] = 0;
  }
  info[120] = -1;
  a[{120, 1, 1}] = NAN;
  for (const bool omit_info : {false, true}) {
    auto x = Blank(b.shape());
    const Report report = Must(
        chunked_.Solve(a.array(), b.array(), x.array(), {}, {.device = best_device_.device, .omit_info = omit_info}));
    EXPECT_GT(ChunksOf(report), 10);
    EXPECT_EQ(report.info(), omit_info ? std::vector<int32_t>() : info);
    EXPECT_EQ(report.failed_items, omit_info ? 0 : 4);
    ForEachIndex(x.shape(), [&](const Dims& i) {
      EXPECT_TRUE(info[i[0]] != 0 ? std::isnan(x[i]) : std::abs(x[i] - expected[i]) < kRounding) << "item " << i[0];
    });
  }
}

TEST_F(Chunking, ABadItemFailsTheCallAndKeepsNothing) {
  std::vector<int32_t> pivots(300, 1);
  pivots.back() = 9;
  Resident kept;
  EXPECT_TRUE(Fails(chunked_.SwapRows(Any({300, 2, 2}).array(), Dense(pivots.data(), {300, 1}), kept),
                    Reason::kIndexOutOfRange, "counting from item"));
  EXPECT_TRUE(kept.empty());
}

TEST_F(Chunking, LargeOperandsThatSeveralChunksShare) {
  const auto b = Any({9, 16, 16});
  for (const Dims& shape : {Dims{160, 16}, Dims{9, 1, 16, 16}}) {
    const auto a = Any(shape);
    const auto expected = Product(a, b);
    auto c = Blank(expected.shape());
    EXPECT_GT(ChunksOf(Must(WithChunksOf(8192).Gemm(a.array(), b.array(), c.array(), {}, best_device_))), 1);
    EXPECT_TRUE(Matches(c, expected));
  }
}

TEST_F(Chunking, OneArrayAsBothMatrixAndBatchOfVectors) {
  const auto a = Any({20, 20});
  auto y = Blank({20, 20});
  Must(chunked_.Gemv(a.array(), a.array(), y.array()));
  EXPECT_TRUE(Matches(y, Product(a, Transposed(a))));
}

TEST_F(Chunking, OutputsMayOverlapInputs) {
  constexpr int64_t kCount = 100;
  const auto original = Tensor({kCount, 3, 3}).Filled(random_);
  const auto squares = Product(original, original);
  for (const Client& client : {client_, chunked_}) {
    auto a = original;
    Must(client.Gemm(a.array(), a.array(), a.array()));
    EXPECT_TRUE(Matches(a, squares));

    // The first results land on the last inputs.
    a = original;
    Must(client.Gemm(a.array(), a.array(), Strided(&a[{kCount - 1, 0, 0}], a.shape(), {-9, 3, 1})));
    EXPECT_TRUE(Matches(a, Tabulate(a.shape(), [&](const Dims& i) {
                          return squares[{kCount - 1 - i[0], i[1], i[2]}];
                        })));

    // The first result lands on the operand that all items share.
    a = original;
    Must(client.Add(Dense(a.array().data, {3, 3}), original.array(), a.array()));
    EXPECT_TRUE(Matches(a, Tabulate(a.shape(), [&](const Dims& i) {
                          return original[{0, i[1], i[2]}] + original[i];
                        })));
  }
}

TEST_F(Chunking, ManyThreadsShareOneClient) {
  const auto b = Any({4, 4});
  const Resident resident = Must(chunked_.Put(b.array()));
  std::vector<std::jthread> threads(16);
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      Random random(thread);
      for (int call = 0; call < 20; ++call) {
        const auto a = Tensor({Between(random, 1, 40), 4, 4}).Filled(random);
        auto c = Tensor<>::Scattered(a.shape(), random);
        EXPECT_EQ(chunked_.Gemm(a.array(), call % 2 == 0 ? Input(resident) : Input(b.array()), c.array()).status(),
                  absl::OkStatus());
        EXPECT_TRUE(Matches(c, Product(a, b)));
      }
    });
  }
}

}  // namespace
}  // namespace linalgd::test

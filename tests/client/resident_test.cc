// What stays on the daemon: tensors between calls, and values between the steps of a program.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

class Residents : public ClientTest {
 protected:
  Tensor<> Fetched(const Client& client, const Resident& tensor) {
    auto copy = Blank(tensor.shape());
    Must(client.Get(tensor, copy.array()));
    return copy;
  }
};

TEST_F(Residents, PutThenGet) {
  for (const Client& client : {client_, WithChunksOf(100)}) {
    for (const Dims& shape : {Dims{}, Dims{0, 3}, Dims{50}, Dims{1, 30}, Dims{17, 19}, Dims{2, 3, 5, 7}}) {
      for (int layout = 0; layout < 4; ++layout) {
        const auto a = Any(shape);
        const Resident tensor = Must(client.Put(a.array(), best_device_));
        EXPECT_EQ(tensor.shape(), shape);
        EXPECT_EQ(tensor.dtype(), DType::kFloat64);
        EXPECT_TRUE(Matches(Fetched(client, tensor), a));
      }
    }
  }
}

TEST_F(Residents, SlicesAndTransposesAreViews) {
  for (const Client& client : {client_, chunked_}) {
    for (const Dims& strides : {Dims{12, 4, 1}, Dims{12, 1, 3}}) {
      const auto a = Tensor({60, 3, 4}, strides).Filled(random_);
      const auto middle = Tabulate({40, 3, 4}, [&](const Dims& i) { return a[{i[0] + 15, i[1], i[2]}]; });
      const Resident slice = Must(Must(Must(client.Put(a.array())).Slice(10, 60)).Slice(5, 45));
      const Resident transposed = Must(slice.Transposed());
      EXPECT_EQ(transposed.handle(), slice.handle());
      EXPECT_TRUE(Matches(Fetched(client, slice), middle));
      EXPECT_TRUE(Matches(Fetched(client, transposed), Transposed(middle)));
      EXPECT_THAT(Fetched(client, Must(slice.Slice(40, 40))).elements(), IsEmpty());
      auto gram = Blank({40, 4, 4});
      Must(client.Gemm(transposed, slice, gram.array()));
      EXPECT_TRUE(Matches(gram, Product(Transposed(middle), middle)));
    }
    const auto matrix = Tensor({30, 20}).Filled(random_);
    const Resident columns = Must(Must(Must(client.Put(matrix.array())).Transposed()).Slice(2, 12));
    EXPECT_TRUE(Matches(Fetched(client, columns), Tabulate({10, 30}, [&](const Dims& i) {
                          return matrix[{i[1], i[0] + 2}];
                        })));
  }
}

TEST_F(Residents, BadViewsAreRefused) {
  const Resident vector = Must(client_.Put(std::vector<double>{1, 2, 3}));
  std::array<double, 2> too_short{};
  EXPECT_TRUE(Fails(vector.Slice(1, 4), Reason::kInvalidParameter, "[1, 4)"));
  EXPECT_TRUE(Fails(vector.Slice(-1, 1), Reason::kInvalidParameter, "[-1, 1)"));
  EXPECT_TRUE(Fails(vector.Transposed(), Reason::kShapeMismatch, "two axes"));
  EXPECT_TRUE(Fails(Must(client_.Put(1.5)).Slice(0, 0), Reason::kInvalidParameter, "shape []"));
  EXPECT_TRUE(Fails(client_.Get(Resident(), too_short), Reason::kInvalidTensor, "holds no tensor"));
  EXPECT_TRUE(Fails(client_.Get(vector, too_short), Reason::kShapeMismatch, "[3]"));
  Must(client_.Get(Must(vector.Slice(1, 3)), too_short));
  EXPECT_THAT(too_short, ElementsAre(2, 3));
}

TEST_F(Residents, KeptFactorsServeLaterCalls) {
  const auto a = Invertible({90, 4, 4});
  const auto expected = Any({90, 4, 1});
  for (const Client& client : {client_, chunked_}) {
    Resident lu;
    Resident pivots;
    Must(client.LuFactor(a.array(), lu, pivots, best_device_));
    EXPECT_EQ(pivots.dtype(), DType::kInt32);
    Resident x = Must(client.Put(Product(a, expected).array()));
    Must(client.LuSolve(lu, pivots, x, x));
    EXPECT_TRUE(Matches(Fetched(client, x), expected, kRounding));
  }
}

TEST_F(Residents, TheLastViewReleasesTheTensorEvenAfterItsClient) {
  const auto a = Any({8, 8});
  Resident whole = Must(WithChunksOf(128).Put(a.array()));
  Resident view = Must(whole.Transposed());
  whole = {};
  EXPECT_GE(ResidentBytes(client_), 8 * 8 * 8);
  EXPECT_TRUE(Matches(Fetched(client_, view), Transposed(a)));
  view = {};
  EXPECT_TRUE(HoldsNothing(client_));
}

TEST_F(Residents, ReleasingOneOrAllReachesEveryView) {
  const auto a = Any({4, 2});
  std::vector<double> copy;
  const Resident first = Must(client_.Put(a.array()));
  const Resident second = Must(client_.Put(a.array()));
  Must(first.Slice(0, 1)).Release();
  EXPECT_TRUE(Fails(client_.Get(first, copy), Reason::kUnknownHandle, "released"));
  Must(client_.Get(second, copy));
  client_.ReleaseAll();
  EXPECT_TRUE(Fails(client_.Add(second, 1, copy), Reason::kUnknownHandle, "released"));
  const ServerInfo info = Must(client_.GetServerInfo())[0];
  for (const auto& share : info.memory) {
    EXPECT_TRUE(share.used_bytes == 0 || !share.name.ends_with("resident")) << share.name;
  }
}

TEST_F(Residents, IdleOnesExpire) {
  const CallOptions briefly{.idle_expiry = std::chrono::seconds(1)};
  std::array<Resident, 3> tensors = {Must(client_.Put(Any({500}).array(), briefly))};
  Must(client_.Add(Any({500}).array(), 1, tensors[1], {}, briefly));
  Must(chunked_.Add(Any({500}).array(), 1, tensors[2], {}, briefly));
  EXPECT_TRUE(HoldsNothing(client_));
  std::vector<double> copy;
  for (const Resident& tensor : tensors) EXPECT_TRUE(Fails(client_.Get(tensor, copy), Reason::kUnknownHandle));
}

using Programs = Residents;

TEST_F(Programs, ReadTheirInputsAfreshAndStoreAValueInManyPlaces) {
  auto a = Any({50, 3, 3});
  auto cube = Blank(a.shape());
  std::vector<double> flat;
  Resident kept;
  Program program;
  const Value value = program.Gemm(program.Gemm(a.array(), a.array()), a.array());
  program.Store(value, cube.array());
  program.Store(value, flat);
  program.Store(value, kept);
  for (const Client& client : {client_, chunked_, chunked_}) {
    a[{49, 0, 0}] += 1;
    Must(client.Run(program, best_device_));
    const auto expected = Product(Product(a, a), a);
    EXPECT_TRUE(Matches(cube, expected));
    EXPECT_EQ(flat, expected.elements());
    EXPECT_TRUE(Matches(Fetched(client, kept), expected));
  }
}

TEST_F(Programs, ReadStoreAndKeepATransposedResultAndCountTheirItems) {
  const auto a = Any({50, 2, 3});
  auto gram = Blank({50, 3, 3});
  auto stored = Blank({50, 3, 2});
  Resident kept;
  Program program;
  const Value same = program.Add(a.array(), 0);
  const Value transposed = program.Transposed(same);
  program.Store(program.Gemm(transposed, same), gram.array());
  program.Store(transposed, stored.array());
  program.Store(transposed, kept);
  std::vector<int64_t> left;
  Must(chunked_.Run(program, {.progress = [&](int64_t done, int64_t total) { left.push_back(total - done); }}));
  EXPECT_TRUE(Matches(gram, Product(Transposed(a), a)));
  EXPECT_TRUE(Matches(stored, Transposed(a)));
  EXPECT_TRUE(Matches(Fetched(chunked_, kept), Transposed(a)));
  EXPECT_GT(left.size(), 1);
  EXPECT_EQ(left.back(), 0);
}

TEST_F(Programs, CountAResidentAsOneInputHoweverOftenItIsUsed) {
  const Resident pair = Must(client_.Put(std::vector<double>{1, 2}));
  Program program;
  for (int i = 0; i < 1000; ++i) program.Add(pair, pair);  // A program may have 1024 inputs.
  std::vector<double> sum;
  program.Store(program.Add(Must(pair.Slice(0, 1)), Must(pair.Slice(1, 2))), sum);
  Must(client_.Run(program));
  EXPECT_THAT(sum, ElementsAre(3));
}

TEST_F(Programs, MayHoldUnrelatedBatches) {
  const auto a = Any({70, 2, 2});
  const std::vector<double> scalars = {1, 0, 2};
  auto square = Blank(a.shape());
  Program program;
  program.Store(program.Apply("gemm", {a.array(), a.array()}, Attributes().Set("trans_b", Transpose::kTranspose))[0],
                square.array());
  program.LuFactor(Dense(scalars.data(), {3, 1, 1}));
  program.LuFactor(Dense(&scalars[1], {1, 1}));
  const Report report = Must(chunked_.Run(program));
  EXPECT_TRUE(Matches(square, Product(a, Transposed(a))));
  EXPECT_THAT(report.infos, ElementsAre(ElementsAre(0, 1, 0), ElementsAre(1)));
  EXPECT_EQ(report.failed_items, 2);
}

TEST_F(Programs, ReportTheirFirstMistake) {
  const auto a = Any({2, 2});
  Program other;
  Program foreign;
  foreign.Add(other.Add(1, 2), 3);
  foreign.Apply("second_mistake", {});
  EXPECT_TRUE(Fails(client_.Run(foreign), Reason::kInvalidProgram, "result of another program"));

  const auto applied = [&](std::string_view name, const std::vector<Input>& operands, const Attributes& attributes) {
    Program program;
    program.Apply(name, operands, attributes);
    return client_.Run(program);
  };
  EXPECT_TRUE(Fails(applied("invert", {}, {}), Reason::kUnknownOperation, "invert"));
  EXPECT_TRUE(Fails(applied("lu_factor", {a.array(), a.array()}, {}), Reason::kInvalidParameter, "has 2"));
  EXPECT_TRUE(Fails(applied("lu_factor", {a.array()}, Attributes().Set("k1", 1)), Reason::kUnknownField, "k1"));
  EXPECT_THAT(Must(client_.Run(Program())).infos, IsEmpty());
}

}  // namespace
}  // namespace linalgd::test

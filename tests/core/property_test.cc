// Random shapes, broadcasts, strides, sources and destinations, held against plain loops. Entries are small integers,
// so that products are exact in every dtype.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <random>

#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

constexpr int kSeeds = 300;

using Entry = std::function<Number(int64_t row, int64_t col)>;

// Of the item at `batch` of `array`, after `trans`.
Entry Matrix(const Array& array, const Dims& batch, Transpose trans = Transpose::kNone) {
  return [&array, batch, trans](int64_t i, int64_t j) {
    const Number value = array.At(Join(batch, trans == Transpose::kNone ? Dims{i, j} : Dims{j, i}));
    return trans == Transpose::kConjugateTranspose ? std::conj(value) : value;
  };
}

Entry Column(const Array& array, const Dims& batch) {
  return [&array, batch](int64_t i, int64_t /*col*/) { return array.At(Join(batch, {i})); };
}

Number Dot(const Entry& a, const Entry& b, int64_t i, int64_t j, int64_t terms) {
  Number sum = 0;
  for (int64_t t = 0; t < terms; ++t) sum += a(i, t) * b(t, j);
  return sum;
}

// The rows of a matrix after LAPACK's swaps, by where each came from.
std::vector<int64_t> SwappedRows(const Array& pivots, const Dims& batch, int64_t rows) {
  std::vector<int64_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 0; i < pivots.shape.back(); ++i) {
    std::swap(order.at(i), order.at(static_cast<int64_t>(pivots.At(Join(batch, {i})).real()) - 1));
  }
  return order;
}

// The matrix whose factors are `lu` and `pivots`.
Entry Unfactored(const Array& lu, const Array& pivots, const Dims& batch) {
  const Entry packed = Matrix(lu, batch);
  const Entry l = [packed](int64_t i, int64_t j) { return j < i ? packed(i, j) : Number(i == j ? 1 : 0); };
  const Entry u = [packed](int64_t i, int64_t j) { return j < i ? Number(0) : packed(i, j); };
  const std::vector<int64_t> order = SwappedRows(pivots, batch, lu.shape[lu.shape.size() - 2]);
  return [l, u, order, terms = pivots.shape.back()](int64_t i, int64_t j) {
    return Dot(l, u, std::find(order.begin(), order.end(), i) - order.begin(), j, terms);
  };
}

// `core` has up to two axes, which are the rows and columns of `item`.
Array Tabulate(const Dims& batch, const Dims& core, DType dtype, const std::function<Entry(const Dims&)>& item) {
  Array array{.shape = Join(batch, core), .dtype = dtype};
  for (const Dims& at : Indices(batch)) {
    const Entry entry = item(at);
    for (const Dims& index : Indices(core)) {
      array.values.push_back(entry(index.empty() ? 0 : index[0], index.size() < 2 ? 0 : index[1]));
    }
  }
  return array;
}

testing::AssertionResult Near(const Array& got, const Array& expected) {
  const double tolerance = got.dtype == DType::kFloat64 || got.dtype == DType::kComplex128 ? 1e-11 : 1e-3;
  const auto near = [&](Number a, Number b) { return std::abs(a - b) < tolerance; };
  if (got.shape == expected.shape && std::equal(got.values.begin(), got.values.end(), expected.values.begin(), near)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << got << " is not near " << expected;
}

class PropertyTest : public DeviceTest {
 protected:
  void ForEachSeed(std::span<const DType> dtypes, const std::function<void()>& check) {
    for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      random_.seed(seed);
      dtype = dtypes[seed % dtypes.size()];
      full_batch_.resize(Pick(0, 3));
      for (int64_t& size : full_batch_) size = Size();
      batch.clear();
      inputs_.clear();
      operands_.clear();
      check();
      ReleaseAll();
    }
  }

  // Not uniform_int_distribution, which differs between standard libraries.
  int64_t Pick(int64_t lowest, int64_t highest) { return lowest + random_() % (highest - lowest + 1); }
  bool OneIn(int64_t n) { return Pick(1, n) == 1; }
  int64_t Size() { return OneIn(14) ? 0 : Pick(1, 5); }
  Number Small() { return {1.0 * Pick(-2, 2), IsComplex(dtype) ? 1.0 * Pick(-2, 2) : 0}; }
  Transpose AnyTranspose() { return static_cast<Transpose>(Pick(1, 3)); }

  // Batch axes for one operand, some missing and some 1. `batch` becomes their broadcast with those before.
  Dims OperandBatch() {
    Dims axes(full_batch_.end() - (OneIn(3) ? Pick(0, full_batch_.size()) : full_batch_.size()), full_batch_.end());
    while (batch.size() < axes.size()) batch.insert(batch.begin(), 1);
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (OneIn(4)) {
        axes[axis] = 1;
      } else {
        batch[batch.size() - axes.size() + axis] = axes[axis];
      }
    }
    return axes;
  }

  Array Filled(const Dims& shape) {
    Array array = Full(shape, 0, dtype);
    for (Number& value : array.values) value = Small();
    return array;
  }
  Array Batched(const Dims& core) { return Filled(Join(OperandBatch(), core)); }

  // Well conditioned, with its large entries off the diagonal so that it needs pivoting.
  Array Invertible(int64_t rows, int64_t cols) {
    return Tabulate(OperandBatch(), {rows, cols}, dtype, [&](const Dims&) -> Entry {
      const int64_t shift = Pick(0, 4);
      return [this, shift, side = std::min(rows, cols)](int64_t i, int64_t j) {
        return Small() + (i < side && (i + shift) % side == j ? 20.0 : 0.0);
      };
    });
  }

  Array Pivots(int64_t count, int64_t rows) {
    Array array = Full(Join(OperandBatch(), {count}), 0, DType::kInt32);
    for (Number& value : array.values) value = Pick(1, rows);
    return array;
  }

  // Appends `array` as the next operand, and returns what that holds: zero strides repeat some entries in place of
  // others, though not along the last `distinct_axes`.
  Array Pass(const Array& array, size_t distinct_axes = 0) {
    int64_t storage_count = 0;
    const View view = AnyView(array, distinct_axes, storage_count);
    const double padding = IsInteger(array.dtype) ? -1 : std::numeric_limits<double>::quiet_NaN();
    Array storage = Full({storage_count}, padding, array.dtype);
    for (const Dims& index : Indices(array.shape)) storage.values.at(Position(view, index)) = array.At(index);

    const Device home = OneIn(2) ? Device::kCpu : device();
    TensorSpec spec = OneIn(2) ? Inline(storage) : Handle(Put(storage, home));
    if (OneIn(4)) spec = AsInput(spec);
    spec = Viewed(spec, view.shape, view.strides, view.offset);
    if (OneIn(3)) {
      spec = AsInput(spec);
      if (OneIn(2)) spec = Viewed(spec, view.shape, {}, 0);
    }
    operands_.emplace_back(spec);
    return Decode(view, Encode(storage));
  }
  void Skip() { operands_.emplace_back(); }

  // The results other than `info`, each brought back by a random route in a random layout.
  std::vector<Array> Evaluate(std::string_view operation, const Attributes& attributes = {}) {
    Program program = Call(operation, operands_, attributes);
    program.inputs = inputs_;
    program.device = OneIn(4) ? Device::kCpu : device();
    for (Output& output : program.outputs) output.layout = OneIn(2) ? Layout::kRowMajor : Layout::kColumnMajor;
    program.dry_run = true;
    const Outcome estimate = Must(EngineTest::Try(program));
    program.dry_run = false;
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      Output& output = program.outputs[i];
      const View& view = estimate.outputs[i].view;
      if (OneIn(3)) {
        output.destination = KeepOutput{};
      } else if (OneIn(3)) {
        output.destination =
            WriteOutput{Allocate({view.dtype, view.shape, output.layout, OneIn(2) ? Device::kCpu : device()})};
      }
    }
    const Outcome outcome = Must(EngineTest::Try(program));
    for (const OutputTensor& info : outcome.infos) EXPECT_EQ(Returned(info), Full(batch, 0, DType::kInt32));
    std::vector<Array> results;
    for (size_t i = 0; i < outcome.outputs.size(); ++i) {
      const OutputTensor& output = outcome.outputs[i];
      EXPECT_TRUE(output.view == estimate.outputs[i].view && output.view.IsDense(program.outputs[i].layout));
      results.push_back(output.handle.empty() ? Returned(output) : Get(output.handle));
    }
    return results;
  }

  // Passes a right-hand side, and checks that the operation solves the systems of `matrix` with it.
  void ExpectSolves(std::string_view operation, int64_t n, Transpose trans,
                    const std::function<Entry(const Dims&)>& matrix) {
    const Dims core = OneIn(3) ? Dims{n} : Dims{n, Size()};
    const Array b = Pass(core.size() == 1 ? Filled(core) : Batched(core));
    const Array x = Evaluate(operation, Attributes().Set("trans", trans))[0];
    ASSERT_EQ(x.shape, Join(batch, core));
    const auto item = [&](const Array& array, const Dims& at) {
      return core.size() == 1 ? Column(array, at) : Matrix(array, at);
    };
    const Array a = Tabulate(batch, {n, n}, dtype, matrix);
    const Array product = Tabulate(batch, core, dtype, [&](const Dims& at) -> Entry {
      return [&, at](int64_t i, int64_t j) { return Dot(Matrix(a, at, trans), item(x, at), i, j, n); };
    });
    EXPECT_TRUE(Near(product, Tabulate(batch, core, dtype, [&](const Dims& at) { return item(b, at); })));
  }

  DType dtype = DType::kFloat64;
  Dims batch;

 private:
  // Axes in any order, padded, reversed or repeated, somewhere inside a larger storage.
  View AnyView(const Array& array, size_t distinct_axes, int64_t& storage_count) {
    const size_t rank = array.shape.size();
    View view{array.dtype, array.shape, Dims(rank), Pick(0, 3)};
    std::vector<size_t> order(rank);
    std::iota(order.rbegin(), order.rend(), 0);
    const bool dense = OneIn(3);  // Then batch axes can merge.
    if (rank >= 2 && OneIn(2)) std::swap(order[0], order[dense ? 1 : Pick(1, rank - 1)]);
    storage_count = view.offset + 1 + Pick(0, 2);
    int64_t stride = 1;
    for (const size_t axis : order) {
      const int64_t size = std::max<int64_t>(array.shape[axis], 1);
      if (!dense && size == 1 && OneIn(2)) {
        view.strides[axis] = OneIn(2) ? std::numeric_limits<int64_t>::min() : Pick(-9, 9);
      } else if (dense || axis + distinct_axes >= rank || !OneIn(8)) {
        if (!dense && OneIn(3)) stride += Pick(1, 2);
        const bool reversed = !dense && OneIn(4);
        view.strides[axis] = reversed ? -stride : stride;
        if (reversed) view.offset += (size - 1) * stride;
        storage_count += (size - 1) * stride;
        stride *= size;
      }
    }
    return view;
  }

  TensorSpec AsInput(const TensorSpec& spec) {
    inputs_.push_back({"in" + std::to_string(inputs_.size()), spec});
    return Ref(inputs_.back().name);
  }

  std::mt19937 random_;
  Dims full_batch_;
  std::vector<Input> inputs_;
  Operands operands_;
};

Dims Stored(int64_t rows, int64_t cols, Transpose trans) {
  return trans == Transpose::kNone ? Dims{rows, cols} : Dims{cols, rows};
}

TEST_P(PropertyTest, Gemm) {
  ForEachSeed(kProductDTypes, [&] {
    const int64_t m = Size(), n = Size(), k = Size();
    const Transpose trans_a = AnyTranspose(), trans_b = AnyTranspose();
    const Array a = Pass(Batched(Stored(m, k, trans_a)));
    const Array b = Pass(Batched(Stored(k, n, trans_b)));
    const bool has_c = OneIn(2);
    const Array c = has_c ? Pass(Batched({m, n})) : Full({1, 1}, 0);
    const Number alpha = Small(), beta = has_c ? Small() : 0;
    const Attributes attributes =
        Attributes().Set("trans_a", trans_a).Set("trans_b", trans_b).Set("alpha", alpha).Set("beta", beta);
    const Array expected = Tabulate(batch, {m, n}, dtype, [&](const Dims& at) -> Entry {
      return [&, at](int64_t i, int64_t j) {
        return alpha * Dot(Matrix(a, at, trans_a), Matrix(b, at, trans_b), i, j, k) + beta * Matrix(c, at)(i, j);
      };
    });
    EXPECT_EQ(Evaluate("gemm", attributes)[0], expected);
  });
}

TEST_P(PropertyTest, Gemv) {
  ForEachSeed(kProductDTypes, [&] {
    const int64_t m = Size(), k = Size();
    const Transpose trans = AnyTranspose();
    const Array a = Pass(Batched(Stored(m, k, trans)));
    const Array x = Pass(Batched({k}));
    const bool has_y = OneIn(2);
    const Array y = has_y ? Pass(Batched({m})) : Full({1}, 0);
    const Number alpha = Small(), beta = has_y ? Small() : 0;
    const Array expected = Tabulate(batch, {m}, dtype, [&](const Dims& at) -> Entry {
      return [&, at](int64_t i, int64_t j) {
        return alpha * Dot(Matrix(a, at, trans), Column(x, at), i, j, k) + beta * Column(y, at)(i, j);
      };
    });
    EXPECT_EQ(Evaluate("gemv", Attributes().Set("trans", trans).Set("alpha", alpha).Set("beta", beta))[0], expected);
  });
}

TEST_P(PropertyTest, Dgmm) {
  ForEachSeed(kProductDTypes, [&] {
    const int64_t m = Size(), n = Size();
    const bool left = OneIn(2);
    const Array a = Pass(Batched({m, n}));
    const Array d = Pass(Batched({left ? m : n}));
    const Array expected = Tabulate(batch, {m, n}, dtype, [&](const Dims& at) -> Entry {
      return [&, at](int64_t i, int64_t j) { return Matrix(a, at)(i, j) * Column(d, at)(left ? i : j, 0); };
    });
    EXPECT_EQ(Evaluate("dgmm", Attributes().Set("side", left ? Side::kLeft : Side::kRight))[0], expected);
  });
}

TEST_P(PropertyTest, Add) {
  ForEachSeed(kFullPrecisionDTypes, [&] {
    const auto coefficient = [&] {
      if (OneIn(2)) return Pass(Batched({}));
      Skip();
      return Full({}, 1);
    };
    const Array a = Pass(Batched({}));
    const Array b = Pass(Batched({}));
    const Array alpha = coefficient();
    const Array beta = coefficient();
    Array expected{.shape = batch, .dtype = dtype};
    for (const Dims& at : Indices(batch)) expected.values.push_back(alpha.At(at) * a.At(at) + beta.At(at) * b.At(at));
    EXPECT_EQ(Evaluate("add")[0], expected);
  });
}

TEST_P(PropertyTest, SwapRows) {
  ForEachSeed(kFullPrecisionDTypes, [&] {
    const int64_t m = Size();
    const Dims core = OneIn(4) ? Dims{m} : Dims{m, Size()};
    const Array a = Pass(core.size() == 1 ? Filled(core) : Batched(core));
    const Array pivots = Pass(Pivots(Pick(0, m), m));
    const Array expected = Tabulate(batch, core, dtype, [&](const Dims& at) -> Entry {
      return [item = core.size() == 1 ? Column(a, at) : Matrix(a, at), order = SwappedRows(pivots, at, m)](
                 int64_t i, int64_t j) { return item(order[i], j); };
    });
    EXPECT_EQ(Evaluate("swap_rows")[0], expected);
  });
}

TEST_P(PropertyTest, LuFactor) {
  ForEachSeed(kFullPrecisionDTypes, [&] {
    const int64_t m = Size(), n = Size();
    const Array a = Pass(Invertible(m, n), 2);
    const std::vector<Array> factors = Evaluate("lu_factor");
    ASSERT_EQ(factors[0].shape, a.shape);
    ASSERT_EQ(factors[1].shape, Join(batch, {std::min(m, n)}));
    const auto item = [&](const Dims& at) { return Unfactored(factors[0], factors[1], at); };
    EXPECT_TRUE(Near(Tabulate(batch, {m, n}, dtype, item), a));
  });
}

TEST_P(PropertyTest, LuSolve) {
  ForEachSeed(kFullPrecisionDTypes, [&] {
    const int64_t n = Size();
    const Entry entry = [&](int64_t i, int64_t j) { return i == j ? Small() + 20.0 : j < i ? Small() / 8.0 : Small(); };
    const Array lu = Pass(Tabulate(OperandBatch(), {n, n}, dtype, [&](const Dims&) { return Entry(entry); }), 2);
    const Array pivots = Pass(Pivots(n, n));
    ExpectSolves("lu_solve", n, AnyTranspose(), [&](const Dims& at) { return Unfactored(lu, pivots, at); });
  });
}

TEST_P(PropertyTest, Solve) {
  ForEachSeed(kFullPrecisionDTypes, [&] {
    const int64_t n = Size();
    const Array a = Pass(Invertible(n, n), 2);
    ExpectSolves("solve", n, AnyTranspose(), [&](const Dims& at) { return Matrix(a, at); });
  });
}

INSTANTIATE_TEST_SUITE_P(Core, PropertyTest, BothDevices(), testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::test

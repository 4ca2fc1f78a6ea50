// Every operation of the table, on the inputs of core/verify and by its checks. The folders hold the edge cases.
#include <algorithm>

#include "core/verify/inputs/operands.h"
#include "tests/conformance/solver_harness.h"
#include "tests/conformance/sparse/harness.h"

namespace linalg::conformance {
namespace {

using verify::Purpose;

// A call and its answer, with every tensor as a batch of matrices.
struct Answered {
  AssertionResult IsRight() const { return Passes(operation, operands, results, options, &pattern, purpose); }

  std::string_view operation;
  Purpose purpose;
  verify::Options options;
  verify::Csr pattern;
  Operands operands;
  std::vector<Tensor> results;
};

Tensor AsMatrices(const Tensor& tensor, size_t batch_rank) {
  Dims shape = tensor.shape;
  shape.resize(batch_rank + 2, 1);
  return tensor.Reshaped(shape);
}

class Table : public SparseConformance {
 protected:
  static const Operation& operation() { return *GetParam().operation; }
  static const Signature& signature() { return operation().signature; }
  static const verify::Check& check() { return *verify::FindCheck(operation().name); }

  // The letter of the axis that counts right-hand sides, or 0.
  static char ColumnsAxis() {
    const auto found = std::find_if(signature().operands.begin() + 1, signature().operands.end(),
                                    [](const Parameter& operand) { return operand.last_axis_optional; });
    return found == signature().operands.end() ? '\0' : found->axes.back();
  }

  // `shapes` give the order, the right-hand sides, and the batches of the first operand and of the others. The options
  // are drawn by chance.
  Answered Answer(const Shapes& shapes, Purpose purpose) {
    Answered call{operation().name, purpose, AnyOptions()};
    const verify::Axes axes = AxesOf(shapes, call.options);
    Operands given(signature().operands.size());
    call.operands = given;
    for (size_t i = 0; i < given.size(); ++i) {
      const Parameter& parameter = signature().operands[i];
      if (parameter.optional || parameter.type == Parameter::Type::kPattern) continue;
      const Dims& like = i == 0 ? shapes.a : shapes.b;
      Dims shape(like.begin(), like.end() - std::min<size_t>(like.size(), 2));
      const size_t batch_rank = shape.size();
      if (i == 0 && signature().is_sparse()) call.pattern = PatternOf(axes);
      for (const char letter : parameter.axes)
        shape.push_back(axes.contains(letter) ? axes.at(letter) : call.pattern.entries());
      if (parameter.last_axis_optional && like.size() == 1) shape.pop_back();
      given[i] = Input(call, i, shape, batch_rank);
      call.operands[i] = AsMatrices(*given[i], batch_rank);
    }
    const Attributes attributes = AttributesFor(check(), dtype(), call.options);
    call.results = signature().is_sparse() ? RunSparse(call.pattern, given, attributes)
                                           : Conformance::Run(operation(), given, attributes);
    Dims batch;
    for (const std::optional<Tensor>& operand : call.operands)
      batch = JointShape(batch, operand ? operand->batch() : Dims{});
    for (Tensor& result : call.results) {
      EXPECT_EQ(Dims(result.shape.begin(), result.shape.begin() + std::min(batch.size(), result.shape.size())), batch);
      result = AsMatrices(result, batch.size());
    }
    return call;
  }

  void Expect(const std::vector<Shapes>& list, std::optional<Storage> storage = std::nullopt) {
    const bool differs =
        check().inputs == verify::Inputs::kFullRank || check().inputs == verify::Inputs::kUnitDeterminant;
    const std::optional<size_t> info = FindParameter(signature().results, "info");
    for (const Shapes& shapes : list) {
      const int64_t n = shapes.a.back();
      // With a fourth axis, the result may be as large as all of them together.
      if (AxesFor(check(), signature(), n).size() > 3 && n > 12) continue;
      if (n == 0 && operation().name == "cond") continue;  // Which refuses an empty matrix.
      for (const Purpose purpose :
           differs ? std::vector{Purpose::kTesting, Purpose::kTiming} : std::vector{Purpose::kTesting}) {
        Use(storage.value_or(random().Pick(kStorages)));
        const Answered call = Answer(shapes, purpose);
        EXPECT_TRUE(call.IsRight());
        const bool may_be_flagged = purpose == Purpose::kTiming && RealDTypeOf(dtype()) == DType::kFloat32;
        for (const Scalar code : info ? call.results[*info].values : std::vector<Scalar>()) {
          ASSERT_TRUE(code == 0.0 || (may_be_flagged && code.real() == InfoNearlySingular(n))) << "info is " << code;
        }
      }
    }
  }

 private:
  verify::Options AnyOptions() {
    using enum Preconditioner;
    verify::Options options;
    if (check().Takes("trans") || check().Takes("trans_a")) options.trans = random().Pick(kTransposes);
    if (check().Takes("trans_b")) options.trans_b = random().Pick(kTransposes);
    if (check().Takes("side") && random().OneIn(2)) options.side = Side::kLeft;
    options.triangle = random().Pick(kTriangles);
    options.unit_diagonal = random().OneIn(3);
    options.method = random().OneIn(2) ? IterativeMethod::kCg : IterativeMethod::kBicgstab;
    options.preconditioner = random().Pick(std::array{kNone, kJacobi, kIlu0, kIc0});
    if (check().Takes("full_matrices")) options.full_matrices = random().OneIn(2);
    if (check().Takes("mode")) options.mode = static_cast<QrMode>(random().Between(1, 3));
    if (check().Takes("norm")) options.norm = static_cast<ConditionNorm>(random().Between(1, 7));
    if (check().Takes("min_norm")) options.min_norm = random().OneIn(4);
    if (check().Takes("power")) options.power = random().Between(-2, 5);
    if (check().Takes("lower")) options.lower = random().Between(0, 3);
    if (check().Takes("upper")) options.upper = random().Between(0, 3);
    return options;
  }

  // The axes differ in length, so that mixing them up shows.
  static verify::Axes AxesOf(const Shapes& shapes, const verify::Options& options) {
    const int64_t n = shapes.a.back();
    verify::Axes given;
    for (const auto& [letter, length] : AxesFor(check(), signature(), n)) {
      if (!check().tied_axes.starts_with(letter)) given[letter] = n + (letter + 2) % 4;
    }
    if (ColumnsAxis() != 0) given[ColumnsAxis()] = shapes.b.size() == 1 ? 1 : shapes.b.back();
    if (options.side == Side::kLeft) given['k'] = given['m'];
    if (options.norm > ConditionNorm::kMinusTwo) given['m'] = given['n'];
    if (check().inputs == verify::Inputs::kBand) given.erase(verify::kDiagonalsAxis);
    return AxesFor(check(), signature(), n, given, options);
  }

  verify::Csr PatternOf(const verify::Axes& axes) {
    const std::vector<char>& letters = signature().operands[1].axes;
    const int64_t columns = axes.at(letters[1]);
    if (columns == 0) return {.offsets = std::vector<int32_t>(axes.at(letters[0]) + 1)};
    return DiagonalsPattern(axes.at(letters[0]), columns, std::min<int64_t>(columns, 4), seeds_);
  }

  // What the operation must not read is NaN.
  Tensor Input(const Answered& call, size_t position, const Dims& shape, size_t batch_rank) {
    const Parameter& parameter = signature().operands[position];
    const View view = View::Dense(parameter.type == Parameter::Type::kInt32 ? DType::kInt32 : dtype(), shape);
    std::vector<std::byte> bytes(view.bytes());
    FillOperand(verify::DenseItems(bytes.data(), view.dtype, {shape.begin() + batch_rank, shape.end()}),
                ElementCount(Dims(shape.begin(), shape.begin() + batch_rank)), seeds_.Bits(), check(), position,
                call.purpose, call.options, call.pattern);
    Tensor tensor = Load(bytes.data(), view);
    if (parameter.transposed_by == "trans_b") return tensor.After(call.options.trans_b);
    if (!parameter.transposed_by.empty()) tensor = tensor.After(call.options.trans);
    if (position > 0 || !check().Takes("triangle")) return tensor;
    const bool hermitian = parameter.name == "a" && !check().Takes("unit_diagonal");
    return hermitian ? StoredHermitian(tensor, call.options.triangle)
                     : TriangleOf(tensor, call.options.triangle, {kNan, kNan});
  }

  std::vector<Tensor> RunSparse(const verify::Csr& pattern, const Operands& given, const Attributes& attributes) {
    Structure structure{pattern.rows(), pattern.columns};
    for (int64_t row = 0; row < pattern.rows(); ++row) {
      for (int64_t at = pattern.offsets[row]; at < pattern.offsets[row + 1]; ++at)
        structure.places.emplace(row, pattern.indices[at]);
    }
    const EncodedPattern onto = Encode(structure, {.layout = {.format = SparseFormat::kCsc}});
    return Run(operation(), {Encode(structure), *given[0]}, {given.begin() + 2, given.end()}, attributes,
               FindParameter(signature().operands, "onto") ? &onto : nullptr);
  }

  verify::Random seeds_{1};
};

TEST_P(Table, EverySmallOrder) { Expect(EverySmallOrder()); }

TEST_P(Table, LargeOrders) { Expect(LargeOrders(130)); }

TEST_P(Table, Batches) { Expect(Batches()); }

TEST_P(Table, RightHandSidesAndBroadcasts) {
  if (ColumnsAxis() != 0) Expect(RightHandSides());
  if (signature().operands.size() > 1 && !signature().operands[1].optional) Expect(Broadcasts());
}

TEST_P(Table, EveryStorageOfResidentOperands) {
  UseResidentOperands();
  for (const int64_t n : {1, 3, 8, 13, 20, 32, 33, 40, 70}) {
    for (const Storage storage : kStorages) Expect({Shapes::Of(n <= 13 ? 19 : 3, n, 2)}, storage);
  }
}

// Values for one element of a result that are far closer to `right` than another answer would be, but beyond rounding
// and beyond where an iteration stops.
std::vector<Scalar> NearMisses(Scalar right, const Tensor& result, bool iterates) {
  if (IsInteger(result.dtype)) return {right + 1.0, right - 1.0};
  double nudge = IsHalf(result.dtype)                           ? 0.1
                 : RealDTypeOf(result.dtype) == DType::kFloat32 ? 1e-3
                 : iterates                                     ? 1e-7
                                                                : 1e-11;
  nudge *= std::max(1.0, std::abs(std::ranges::max(result.values, {}, verify::Abs1)));
  std::vector<Scalar> wrongs = {right + nudge, right - nudge, kNan, kInf};
  if (IsComplex(result.dtype)) wrongs.push_back(right + Scalar(0, nudge));
  return wrongs;
}

TEST_P(Table, CheckRejectsAnAnswerWithAnyElementSpoiled) {
  Answered call = Answer(Shapes::Of(1, 5, 2), Purpose::kTesting);
  for (size_t i = 0; i < call.results.size(); ++i) {
    const Parameter& parameter = signature().results[i];
    if (parameter.is_report && (parameter.name == "info" || !check().checks_reports)) continue;
    for (Scalar& element : call.results[i].values) {
      const Scalar right = element;
      // A report's figures are estimates, which only a gross mistake makes wrong.
      const std::vector<Scalar> gross = {kNan, kInf, -right, parameter.name == "backward_error" ? 1e-4 : 100.0 * right,
                                         parameter.name == "backward_error" ? 1 : right / 100.0};
      for (const Scalar wrong :
           parameter.is_report ? gross : NearMisses(right, call.results[i], check().Takes("method"))) {
        element = Round(call.results[i].dtype, wrong);
        EXPECT_FALSE(call.IsRight()) << parameter.name << " has " << wrong << " for " << right;
      }
      element = right;
    }
  }
  EXPECT_TRUE(call.IsRight());
}

std::vector<Target> EveryOperation() {
  std::vector<Target> targets;
  for (const Operation* operation : MatrixOperations()) {
    for (const Target& target : Targets(kProductDTypes)) {
      if (verify::FindCheck(operation->name) == nullptr || std::ranges::count(operation->dtypes, target.dtype) == 0)
        continue;
      targets.push_back({target.device, target.dtype, operation});
    }
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(, Table, testing::ValuesIn(EveryOperation()), testing::PrintToStringParamName());

TEST(Checks, EveryOperationHasOne) {
  for (const Operation* operation : MatrixOperations()) {
    EXPECT_NE(verify::FindCheck(operation->name), nullptr) << "add " << operation->name << " to core/verify/checks";
  }
}

}  // namespace
}  // namespace linalg::conformance

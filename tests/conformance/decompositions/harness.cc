#include "tests/conformance/decompositions/harness.h"

#include "core/verify/inputs/operands.h"

namespace linalg::conformance {

Results DecompositionConformance::Answer(const Form& form, const Operands& operands) {
  const verify::Check& check = *verify::FindCheck(form.operation);
  Operands stored = operands;
  Dims batch;
  for (std::optional<Tensor>& operand : stored) {
    batch = JointShape(batch, operand->batch());
    if (check.Takes("triangle") || form.options.hermitian) operand = StoredHermitian(*operand, form.options.triangle);
  }
  Results results = Run(OperationNamed(form.operation), stored, AttributesFor(check, dtype(), form.options));
  for (Tensor& result : results) {
    result.shape.resize(batch.size() + 2, 1);
    EXPECT_EQ(result.batch(), batch);
  }
  return results;
}

Results DecompositionConformance::Expect(const Form& form, const Operands& operands, int64_t most_columns) {
  Results results = Answer(form, operands);
  EXPECT_TRUE(Matches(results.back(), Tensor::Full(DType::kInt32, results.back().shape, 0))) << "of info";
  EXPECT_TRUE(
      Passes(form.operation, operands, results, form.options, nullptr, verify::Purpose::kTesting, most_columns));
  return results;
}

AssertionResult DecompositionConformance::IsRight(const Form& form, const Operands& operands, const Results& results,
                                                  int64_t item, int64_t most_columns) {
  if (const int64_t info = results.back().Integer(item); info != 0)
    return testing::AssertionFailure() << "info is " << info;
  Operands given;
  Results found;
  for (const std::optional<Tensor>& operand : operands) given.emplace_back(operand->Item(item));
  for (const Tensor& result : results) found.push_back(result.Item(item));
  return Passes(form.operation, given, found, form.options, nullptr, verify::Purpose::kTesting, most_columns);
}

void DecompositionConformance::ExpectIsolated(const Form& form, const Operands& spoiled, const Operands& sound,
                                              const Tensor& infos) {
  Results expected = Answer(form, sound);
  EXPECT_TRUE(IsRight(form, sound, expected, 0, /*most_columns=*/8));
  const Results results = Answer(form, spoiled);
  expected.back().values = infos.values;
  for (size_t i = 0; i < results.size(); ++i) {
    for (int64_t t = 0; t < results[i].items() && i + 1 < results.size(); ++t) {
      if (infos.Integer(t) == 0) continue;
      // An integer has no NaN.
      const Tensor found = results[i].Item(t);
      expected[i].SetItem(t, IsInteger(found.dtype) ? found : Tensor::Full(found.dtype, found.shape, {kNan, kNan}));
    }
    EXPECT_TRUE(Matches(results[i], expected[i])) << "of result " << i;
  }
}

}  // namespace linalg::conformance

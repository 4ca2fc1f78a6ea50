// Writes a valid request for every operation and dtype of the table into a folder, for the fuzzers to start from.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>

#include "core/ops/registry.h"
#include "core/verify/inputs/operands.h"
#include "linalg/v1/program.pb.h"

namespace linalg {
namespace {

constexpr int64_t kItems = 2;
constexpr int64_t kSize = 3;

// Gives the tensor's bytes, which are zeros.
char* Describe(DType dtype, const Dims& shape, v1::Tensor& tensor) {
  tensor.set_dtype(static_cast<v1::Dtype>(dtype));
  tensor.mutable_shape()->Add(shape.begin(), shape.end());
  tensor.mutable_data()->resize(ElementCount(shape) * SizeOf(dtype));
  return tensor.mutable_data()->data();
}

void Describe(const verify::Csr& csr, v1::SparsePattern& pattern) {
  pattern.mutable_layout()->set_format(v1::SPARSE_FORMAT_CSR);
  pattern.set_rows(csr.rows());
  pattern.set_columns(csr.columns);
  for (const auto& [from, to] :
       {std::pair(&csr.offsets, pattern.mutable_offsets()), {&csr.indices, pattern.mutable_indices()}}) {
    std::copy_n(reinterpret_cast<const char*>(from->data()), from->size() * sizeof(int32_t),
                Describe(DType::kInt32, {std::ssize(*from)}, *to));
  }
}

v1::RunRequest RequestFor(const Operation& operation, const verify::Check& check, DType dtype) {
  const Signature& signature = operation.signature;
  const verify::Csr csr = verify::GridPattern(kSize, /*dimensions=*/1);
  const verify::Views views =
      verify::OperandViews(signature, dtype, kItems, AxesFor(check, signature, kSize), csr.entries()).value();
  v1::RunRequest request;
  v1::Step& step = *request.mutable_program()->add_steps();
  step.set_name("s");
  v1::ApplyRequest& apply = *step.mutable_apply();
  apply.set_op(std::string(operation.name));
  for (size_t i = 0; i < signature.operands.size(); ++i) {
    const Parameter& parameter = signature.operands[i];
    if (parameter.optional) continue;
    v1::Operand& operand = *apply.add_inputs();
    operand.set_name(std::string(parameter.name));
    if (parameter.type == Parameter::Type::kPattern) {
      Describe(csr, *operand.mutable_pattern());
      continue;
    }
    const View& view = *views[i];
    char* const data = Describe(view.dtype, view.shape, *operand.mutable_tensor());
    FillOperand(verify::DenseItems(data, view.dtype, {view.shape.begin() + 1, view.shape.end()}), kItems, /*seed=*/0,
                check, i, verify::Purpose::kTesting, {}, csr);
  }
  const auto add_attribute = [&](const char* name) {
    apply.add_attributes()->set_name(name);
    return apply.mutable_attributes()->rbegin();
  };
  if (check.Takes("triangle")) add_attribute("triangle")->set_choice("lower");
  if (check.Takes("dtype")) add_attribute("dtype")->set_dtype(v1::DTYPE_COMPLEX64);
  const Attributes attributes = AttributesFor(check, dtype, {});
  for (const auto& [name, value] : attributes.entries()) {
    if (const auto* integer = std::get_if<int64_t>(&value)) add_attribute(name.c_str())->set_integer(*integer);
  }
  request.mutable_program()->add_outputs()->set_ref(fmt::format("s.{}", signature.results[0].name));
  return request;
}

bool WriteSeeds(std::string_view folder) {
  for (const Operation* operation : AllOperations()) {
    const verify::Check* check = verify::FindCheck(operation->name);
    for (const DType dtype : kProductDTypes) {
      if (check == nullptr || std::ranges::count(operation->dtypes, dtype) == 0) continue;
      std::ofstream file(fmt::format("{}/{}_{}", folder, operation->name, NameOf(dtype)), std::ios::binary);
      if (!RequestFor(*operation, *check, dtype).SerializeToOstream(&file)) return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace linalg

int main(int argc, char** argv) try {
  if (argc == 2 && linalg::WriteSeeds(argv[1])) return 0;
  std::fputs("write_table_seeds takes a folder that it can write to\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "write_table_seeds: %s\n", error.what());
  return 1;
}

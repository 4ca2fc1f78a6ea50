// Writes valid requests for every operation of the table into a folder, for the fuzzers to start from.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <string>

#include "core/ops/registry.h"
#include "core/tensor/dtype_sets.h"
#include "core/verify/inputs/operands.h"
#include "linalg/v1/program.pb.h"

namespace linalg {
namespace {

constexpr int64_t kItems = 2;
constexpr int64_t kSize = 3;
// Every operation on arrays takes at least one of these.
constexpr std::array kArrayDTypes = {DType::kBool, DType::kInt64, DType::kFloat16, DType::kFloat64, DType::kComplex64};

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

// Its first result is the program's output.
v1::ApplyRequest& AddOnlyStep(const Operation& operation, v1::RunRequest& request) {
  request.mutable_program()->add_outputs()->set_ref(fmt::format("s.{}", operation.signature.results[0].name));
  v1::Step& step = *request.mutable_program()->add_steps();
  step.set_name("s");
  step.mutable_apply()->set_op(std::string(operation.name));
  return *step.mutable_apply();
}

v1::RunRequest RequestFor(const Operation& operation, const verify::Check& check, DType dtype) {
  const Signature& signature = operation.signature;
  const verify::Csr csr = verify::GridPattern(kSize, /*dimensions=*/1);
  const verify::Views views =
      verify::OperandViews(signature, dtype, kItems, AxesFor(check, signature, kSize), csr.entries()).value();
  v1::RunRequest request;
  v1::ApplyRequest& apply = AddOnlyStep(operation, request);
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
  return request;
}

// The shape of an operand of an operation on arrays.
Dims ArrayShape(std::string_view operation, size_t operand) {
  if (operation == "arange") return {};
  if (operation == "searchsorted" && operand == 0) return {kSize};
  if (operation.starts_with("index_") && operand == 1) return {kSize};
  if (operation == "assign" && operand == 1) return {1, kSize};
  return {kItems, kSize};
}

// The elements are 0 but for the lowest byte, which makes them valid as indices and ascending in each row.
void DescribeArray(DType dtype, const Dims& shape, v1::Tensor& tensor) {
  char* const data = Describe(dtype, shape, tensor);
  for (int64_t i = 0; i < ElementCount(shape); ++i) data[i * SizeOf(dtype)] = static_cast<char>(i % kSize > 0);
}

void AddArrayAttributes(const Operation& operation, v1::ApplyRequest& apply) {
  for (const AttributeSpec& spec : operation.attributes) {
    v1::Attribute attribute;
    attribute.set_name(std::string(spec.name));
    if (spec.name == "count") attribute.set_integer(kSize);
    if (spec.name == "axis") attribute.set_integer(1);
    if (spec.name == "axes") attribute.mutable_integers()->add_values(1);
    if (spec.name == "dtype" && spec.required) attribute.set_dtype(v1::DTYPE_COMPLEX64);
    if (spec.name == "starts" || spec.name == "steps") {
      attribute.mutable_integers()->add_values(1);
      attribute.mutable_integers()->add_values(spec.name == "steps" ? 1 : 0);
    }
    if (attribute.value_case() != v1::Attribute::VALUE_NOT_SET) *apply.add_attributes() = std::move(attribute);
  }
}

v1::RunRequest ArrayRequestFor(const Operation& operation, DType dtype) {
  const Signature& signature = operation.signature;
  v1::RunRequest request;
  v1::ApplyRequest& apply = AddOnlyStep(operation, request);
  for (size_t i = 0; i < signature.operands.size() + (signature.operands.back().repeats ? 2 : 0); ++i) {
    const Parameter& parameter = signature.operand(i);
    DType own = dtype;
    if (parameter.type == Parameter::Type::kBool) own = DType::kBool;
    if (parameter.type == Parameter::Type::kInt64) own = DType::kInt64;
    v1::Operand& operand = *apply.add_inputs();
    operand.set_name(std::string(parameter.name));
    DescribeArray(own, ArrayShape(operation.name, i), *operand.mutable_tensor());
  }
  AddArrayAttributes(operation, apply);
  return request;
}

bool Write(std::string_view folder, const Operation& operation, DType dtype, const v1::RunRequest& request) {
  std::ofstream file(fmt::format("{}/{}_{}", folder, operation.name, NameOf(dtype)), std::ios::binary);
  return request.SerializeToOstream(&file);
}

bool WriteSeeds(std::string_view folder) {
  for (const Operation* operation : AllOperations()) {
    for (const DType dtype : kArrayDTypes) {
      if (!operation->takes_arrays() || !Contains(operation->dtypes, dtype)) continue;
      if (!Write(folder, *operation, dtype, ArrayRequestFor(*operation, dtype))) return false;
    }
  }
  for (const Operation* operation : MatrixOperations()) {
    const verify::Check* check = verify::FindCheck(operation->name);
    for (const DType dtype : kProductDTypes) {
      if (check == nullptr || std::ranges::count(operation->dtypes, dtype) == 0) continue;
      if (!Write(folder, *operation, dtype, RequestFor(*operation, *check, dtype))) return false;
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

#include "proto/wire/attributes.h"

#include "core/tensor/error.h"
#include "proto/wire/tensors.h"

namespace linalg::wire {
namespace {

struct Writer {
  void operator()(bool flag) const { message.set_flag(flag); }
  void operator()(int64_t integer) const { message.set_integer(integer); }
  void operator()(std::complex<double> number) const {
    if (number.imag() == 0) return message.set_number(number.real());
    message.mutable_complex_number()->set_real(number.real());
    message.mutable_complex_number()->set_imag(number.imag());
  }
  void operator()(DType dtype) const { message.set_dtype(ToProto(dtype)); }
  void operator()(ChoiceNumber number) const { message.set_choice(std::string(spec.NameOf(number))); }
  void operator()(const std::string& choice) const { message.set_choice(choice); }
  void operator()(const std::vector<int64_t>& integers) const {
    message.mutable_integers()->mutable_values()->Assign(integers.begin(), integers.end());
  }

  const AttributeSpec& spec;
  v1::Attribute& message;
};

}  // namespace

v1::Attribute ToProto(const AttributeSpec& spec, const AttributeValue& value) {
  v1::Attribute message;
  message.set_name(std::string(spec.name));
  std::visit(Writer{spec, message}, value);
  return message;
}

absl::StatusOr<AttributeValue> ValueOf(const v1::Attribute& attribute) {
  switch (attribute.value_case()) {
    case v1::Attribute::kFlag:
      return AttributeValue(attribute.flag());
    case v1::Attribute::kInteger:
      return AttributeValue(attribute.integer());
    case v1::Attribute::kNumber:
      return AttributeValue(std::complex(attribute.number()));
    case v1::Attribute::kComplexNumber:
      return AttributeValue(std::complex(attribute.complex_number().real(), attribute.complex_number().imag()));
    case v1::Attribute::kDtype:
      if (const std::optional<DType> dtype = FromProto(attribute.dtype())) return AttributeValue(*dtype);
      break;
    case v1::Attribute::kChoice:
      return AttributeValue(attribute.choice());
    case v1::Attribute::kIntegers: {
      const auto& integers = attribute.integers().values();
      return AttributeValue(std::vector<int64_t>(integers.begin(), integers.end()));
    }
    case v1::Attribute::VALUE_NOT_SET:
      break;
  }
  return Error(Reason::kInvalidParameter, "the attribute {} needs a value, but has none", Quoted(attribute.name()));
}

}  // namespace linalg::wire

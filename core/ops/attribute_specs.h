// Declarations of attributes, for the rows of the operation table. `absent` is the default, where there is a fixed one.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ops/attributes.h"

namespace linalg::attribute {

inline AttributeSpec Bool(std::string_view name, std::string_view doc, bool absent = false) {
  return {name, AttributeType::kBool, doc, absent};
}

inline AttributeSpec Integer(std::string_view name, std::string_view doc, std::optional<int64_t> absent = {}) {
  return {name, AttributeType::kInteger, doc, absent};
}

inline AttributeSpec Number(std::string_view name, std::string_view doc,
                            std::optional<std::complex<double>> absent = {}) {
  return {name, AttributeType::kNumber, doc, absent};
}

inline AttributeSpec ComplexNumber(std::string_view name, std::string_view doc,
                                   std::optional<std::complex<double>> absent = {}) {
  return {name, AttributeType::kComplexNumber, doc, absent};
}

inline AttributeSpec Type(std::string_view name, std::string_view doc) { return {name, AttributeType::kDType, doc}; }

// `choices` name the values of Enum, which count from 1.
template <class Enum>
AttributeSpec Choice(std::string_view name, std::string_view doc, std::vector<std::string_view> choices, Enum absent) {
  return {name, AttributeType::kChoice, doc, static_cast<ChoiceNumber>(absent), std::move(choices)};
}

inline AttributeSpec Integers(std::string_view name, std::string_view doc) {
  return {name, AttributeType::kIntegers, doc};
}

inline AttributeSpec Required(AttributeSpec spec) {
  spec.required = true;
  return spec;
}

// Those that several families have.

inline AttributeSpec Trans(std::string_view name = "trans") {
  return Choice(name, "What op() does to the matrix.", {"none", "transpose", "conjugate_transpose"}, Transpose::kNone);
}

inline AttributeSpec ReadTriangle() {
  return Choice("triangle", "The one that is read, of the matrix as stored. If it is left out, the matrix is checked.",
                {"lower", "upper"}, Triangle::kLower);
}

inline AttributeSpec CheckTriangle() {
  return Bool("check_triangle", "Checks the matrix even if `triangle` is given.");
}

inline AttributeSpec UnitDiagonal() {
  return Bool("unit_diagonal", "Takes the diagonal to be ones, and never reads it.");
}

inline AttributeSpec Alpha() { return ComplexNumber("alpha", "Scales the product.", 1.0); }

inline AttributeSpec Beta() { return ComplexNumber("beta", "Scales the addend, and is required with one.", 0.0); }

inline AttributeSpec Axis() { return Integer("axis", "A negative one counts from the end.", -1); }

// Bind() gives these three their meaning.

inline AttributeSpec ResultDType() {
  return Type("result_dtype", "float16 and bfloat16 operands may ask for float32. Absent is the operands' type.");
}

inline AttributeSpec Axes() { return Integers("axes", "Negative ones count from the end. Absent is all of them."); }

inline AttributeSpec Keepdims() { return Bool("keepdims", "Keeps the reduced axes, with size 1."); }

}  // namespace linalg::attribute

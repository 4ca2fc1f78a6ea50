// The element-wise functions of the array API standard. Also included by .cu files.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/tensor/dtype_sets.h"

// A function is one row: its name in C++ and on the wire, its Form, the types that it takes, its Work, and its value
// for the operands x, y and z. The operation table, both back ends and both clients are made from these rows. The
// helpers that the values name are in core/algorithms/array/scalar_math.h.
// clang-format off
#define LINALG_ELEMENTWISE_FUNCTIONS(ROW)                                                                             \
  ROW(Abs, "abs", kPart, kAllDTypes, kLight, Modulus(x))                                                              \
  ROW(Acos, "acos", kUnary, kFloatingDTypes, kHeavy, acos(x))                                                         \
  ROW(Acosh, "acosh", kUnary, kFloatingDTypes, kHeavy, InverseHyperbolicCosine(x))                                    \
  ROW(Asin, "asin", kUnary, kFloatingDTypes, kHeavy, asin(x))                                                         \
  ROW(Asinh, "asinh", kUnary, kFloatingDTypes, kHeavy, asinh(x))                                                      \
  ROW(Atan, "atan", kUnary, kFloatingDTypes, kHeavy, atan(x))                                                         \
  ROW(Atan2, "atan2", kBinary, kRealFloatingDTypes, kHeavy, atan2(x, y))                                              \
  ROW(Atanh, "atanh", kUnary, kFloatingDTypes, kHeavy, atanh(x))                                                      \
  ROW(BitwiseAnd, "bitwise_and", kBinary, kBitwiseDTypes, kLight, x & y)                                              \
  ROW(BitwiseInvert, "bitwise_invert", kUnary, kBitwiseDTypes, kLight, Inverted(x))                                   \
  ROW(BitwiseLeftShift, "bitwise_left_shift", kBinary, kIntegerDTypes, kLight, ShiftedLeft(x, y))                     \
  ROW(BitwiseOr, "bitwise_or", kBinary, kBitwiseDTypes, kLight, x | y)                                                \
  ROW(BitwiseRightShift, "bitwise_right_shift", kBinary, kIntegerDTypes, kLight, ShiftedRight(x, y))                  \
  ROW(BitwiseXor, "bitwise_xor", kBinary, kBitwiseDTypes, kLight, x ^ y)                                              \
  ROW(Ceil, "ceil", kUnary, kRealFloatingDTypes, kLight, ceil(x))                                                     \
  ROW(Clip, "clip", kTernary, kOrderedDTypes, kLight, Clipped(x, y, z))                                               \
  ROW(Conj, "conj", kUnary, kComplexDTypes, kLight, T(x.real(), -x.imag()))                                           \
  ROW(Copysign, "copysign", kBinary, kRealFloatingDTypes, kLight, copysign(x, y))                                     \
  ROW(Cos, "cos", kUnary, kFloatingDTypes, kHeavy, cos(x))                                                            \
  ROW(Cosh, "cosh", kUnary, kFloatingDTypes, kHeavy, cosh(x))                                                         \
  ROW(Divide, "divide", kBinary, kFloatingDTypes, kLight, Quotient(x, y))                                             \
  ROW(Equal, "equal", kComparison, kAllDTypes, kLight, AreEqual(x, y))                                                \
  ROW(Exp, "exp", kUnary, kFloatingDTypes, kHeavy, exp(x))                                                            \
  ROW(Expm1, "expm1", kUnary, kFloatingDTypes, kHeavy, ExpMinusOne(x))                                                \
  ROW(Floor, "floor", kUnary, kRealFloatingDTypes, kLight, floor(x))                                                  \
  ROW(FloorDivide, "floor_divide", kBinary, kRealDTypes, kHeavy, FlooredQuotient(x, y))                               \
  ROW(Greater, "greater", kComparison, kOrderedDTypes, kLight, x > y)                                                 \
  ROW(GreaterEqual, "greater_equal", kComparison, kOrderedDTypes, kLight, x >= y)                                     \
  ROW(Hypot, "hypot", kBinary, kRealFloatingDTypes, kHeavy, Hypotenuse(x, y))                                         \
  ROW(Imag, "imag", kPart, kComplexDTypes, kLight, x.imag())                                                          \
  ROW(IsFinite, "isfinite", kTest, kFloatingDTypes, kLight, !HasInfinity(x) & !HasNan(x))                             \
  ROW(IsInf, "isinf", kTest, kFloatingDTypes, kLight, HasInfinity(x))                                                 \
  ROW(IsNan, "isnan", kTest, kFloatingDTypes, kLight, HasNan(x))                                                      \
  ROW(Less, "less", kComparison, kOrderedDTypes, kLight, x < y)                                                       \
  ROW(LessEqual, "less_equal", kComparison, kOrderedDTypes, kLight, x <= y)                                           \
  ROW(Log, "log", kUnary, kFloatingDTypes, kHeavy, NaturalLog(x))                                                     \
  ROW(Log10, "log10", kUnary, kFloatingDTypes, kHeavy, DecimalLog(x))                                                 \
  ROW(Log1p, "log1p", kUnary, kFloatingDTypes, kHeavy, LogOfOnePlus(x))                                               \
  ROW(Log2, "log2", kUnary, kFloatingDTypes, kHeavy, BinaryLog(x))                                                    \
  ROW(LogAddExp, "logaddexp", kBinary, kRealFloatingDTypes, kHeavy, LogOfSumOfExps(x, y))                             \
  ROW(LogicalAnd, "logical_and", kBinary, kBoolDTypes, kLight, x & y)                                                 \
  ROW(LogicalNot, "logical_not", kUnary, kBoolDTypes, kLight, !x)                                                     \
  ROW(LogicalOr, "logical_or", kBinary, kBoolDTypes, kLight, x | y)                                                   \
  ROW(LogicalXor, "logical_xor", kBinary, kBoolDTypes, kLight, x != y)                                                \
  ROW(Maximum, "maximum", kBinary, kOrderedDTypes, kLight, Larger(x, y))                                              \
  ROW(Minimum, "minimum", kBinary, kOrderedDTypes, kLight, Smaller(x, y))                                             \
  ROW(Multiply, "multiply", kBinary, kAllDTypes, kLight, Times(x, y))                                                 \
  ROW(Negative, "negative", kUnary, kNumericDTypes, kLight, -Wrapping(x))                                             \
  ROW(NextAfter, "nextafter", kBinary, kFullRealDTypes, kHeavy, nextafter(x, y))                                      \
  ROW(NotEqual, "not_equal", kComparison, kAllDTypes, kLight, !AreEqual(x, y))                                        \
  ROW(Plus, "plus", kBinary, kAllDTypes, kLight, Wrapping(x) + Wrapping(y))                                           \
  ROW(Pow, "pow", kBinary, kNumericDTypes, kHeavy, Power(x, y))                                                       \
  ROW(Real, "real", kPart, kComplexDTypes, kLight, x.real())                                                          \
  ROW(Reciprocal, "reciprocal", kUnary, kFloatingDTypes, kLight, Quotient(T(1), x))                                   \
  ROW(Remainder, "remainder", kBinary, kRealDTypes, kHeavy, FlooredRemainder(x, y))                                   \
  ROW(Round, "round", kUnary, kFloatingDTypes, kLight, Nearest(x))                                                    \
  ROW(Sign, "sign", kUnary, kNumericDTypes, kLight, Direction(x))                                                     \
  ROW(Signbit, "signbit", kTest, kRealFloatingDTypes, kLight, copysign(T(1), x) < 0)                                  \
  ROW(Sin, "sin", kUnary, kFloatingDTypes, kHeavy, sin(x))                                                            \
  ROW(Sinh, "sinh", kUnary, kFloatingDTypes, kHeavy, sinh(x))                                                         \
  ROW(Sqrt, "sqrt", kUnary, kFloatingDTypes, kHeavy, sqrt(x))                                                         \
  ROW(Square, "square", kUnary, kNumericDTypes, kLight, Times(x, x))                                                  \
  ROW(Subtract, "subtract", kBinary, kNumericDTypes, kLight, Wrapping(x) - Wrapping(y))                               \
  ROW(Tan, "tan", kUnary, kFloatingDTypes, kHeavy, Tangent(x))                                                        \
  ROW(Tanh, "tanh", kUnary, kFloatingDTypes, kHeavy, HyperbolicTangent(x))                                            \
  ROW(Trunc, "trunc", kUnary, kRealFloatingDTypes, kLight, trunc(x))                                                  \
  ROW(Where, "where", kSelection, kAllDTypes, kLight, x ? y : z)
// clang-format on

namespace linalg {

// The operands and the result of a function, for the type T that it computes in.
enum class Form {
  kUnary,       // T -> T
  kTest,        // T -> bool
  kPart,        // T -> the type of T's real part
  kBinary,      // T, T -> T
  kComparison,  // T, T -> bool
  kTernary,     // T, T, T -> T
  kSelection,   // bool, T, T -> T
};

constexpr int ArityOf(Form form) { return form >= Form::kTernary ? 3 : form >= Form::kBinary ? 2 : 1; }

// Whether an element takes a few instructions, or dozens.
enum class Work { kLight, kHeavy };

enum class Function {
#define LINALG_ROW(Name, ...) k##Name,
  LINALG_ELEMENTWISE_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW
};

struct FunctionRow {
  std::string_view name;
  Form form;
  std::span<const DType> dtypes;
  Work work;
};

// In the order of Function.
inline constexpr std::array kFunctions = {
#define LINALG_ROW(Name, name, form, dtypes, work, ...) FunctionRow{name, Form::form, dtypes, Work::work},
    LINALG_ELEMENTWISE_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW
};

constexpr const FunctionRow& RowOf(Function function) { return kFunctions[static_cast<size_t>(function)]; }

}  // namespace linalg

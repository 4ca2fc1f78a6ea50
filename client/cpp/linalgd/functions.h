// Lazy arrays: the functions of the Python array API standard, with its rules for shapes, types and special values.
//
//   const linalgd::Resident x = *client.Put(samples);
//   const linalgd::Resident c = x - Mean(x, {{-2}}, /*keepdims=*/true);
//   const linalgd::Resident w = Eigvalsh(Matmul(MatrixTranspose(c), c));  // Nothing has been sent yet.
//   absl::Status status = client.Get(w, values);
//
// A function checks its arguments and records a step. If it refuses them, its result is empty, and status() says why.
// Those whose result's shape depends on elements, such as Nonzero, wait for the daemon. linear_algebra.h has the rest.
#pragma once

#include <complex>
#include <concepts>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "absl/numeric/int128.h"
#include "core/ops/array/functions.h"
#include "linalgd/client.h"

namespace linalgd {

using Arrays = std::vector<Resident>;
// Negative ones count from the end. Absent is all of them.
using Axes = std::optional<Dims>;

// A plain number. It takes the type of the arrays beside it, unless that is of a lower kind.
struct Number {
  enum class Kind { kBool, kInteger, kReal, kComplex };

  Number(absl::int128 whole) : kind(Kind::kInteger), integer(whole), value(static_cast<double>(whole)) {}
  template <std::integral T>
  Number(T whole) : kind(std::same_as<T, bool> ? Kind::kBool : Kind::kInteger), integer(+whole), value(whole) {}
  template <std::floating_point T>
  Number(T real) : kind(Kind::kReal), value(real) {}
  template <class T>
  Number(std::complex<T> number) : kind(Kind::kComplex), value(number) {}

  Kind kind;
  absl::int128 integer = 0;
  std::complex<double> value;
};

// Of an element-wise function. At least one of a call's must be an array.
using Operand = std::variant<Resident, Number>;

// Computes the arrays in one call, and keeps them on the daemon. A failed item is reported only when it is read.
absl::Status Evaluate(std::span<const Resident> arrays, const CallOptions& call = {});

// Asks the daemon how it would compute the arrays, and computes nothing. Of a graph that needs several calls, it
// describes the first.
absl::StatusOr<Explanation> Explain(std::span<const Resident> arrays, const CallOptions& call = {});

// While one lives, a failed item that this thread records or reads is NaN, and no error.
class NanForFailedItems {
 public:
  NanForFailedItems() : before_(Set(true)) {}
  NanForFailedItems(const NanForFailedItems&) = delete;
  NanForFailedItems& operator=(const NanForFailedItems&) = delete;
  ~NanForFailedItems() { Set(before_); }

  static bool IsOn();
  // Returns what it was.
  static bool Set(bool on);

 private:
  bool before_;
};

// Making arrays.

// A copy of the array. One that the daemon has no room for is not copied: it must last, unchanged, and it streams.
Resident AsArray(const Client& client, const Input& array);
// It takes no memory. Absent, the type is the widest of the number's kind.
Resident Full(const Client& client, const Dims& shape, const Number& value, std::optional<DType> dtype = {});
Resident Arange(const Client& client, const Number& start, const Number& stop, const Number& step = 1,
                std::optional<DType> dtype = {});
Resident Linspace(const Client& client, const Number& start, const Number& stop, int64_t count,
                  std::optional<DType> dtype = {}, bool endpoint = true);
Resident Eye(const Client& client, int64_t rows, int64_t columns, int64_t k = 0, DType dtype = DType::kFloat64);
Resident Tril(const Resident& x, int64_t k = 0);
Resident Triu(const Resident& x, int64_t k = 0);
// With elements of its own, even in the same type.
Resident Astype(const Resident& x, DType dtype);

// Element by element: Exp(x), Atan2(y, x), Where(condition, x, y) and the other rows of core/ops/array/functions.h.

Resident Elementwise(linalg::Function function, std::span<const Operand> operands);

#define LINALG_ROW(Name, name, form, ...)                                                                            \
  template <class... Operands>                                                                                       \
  requires(sizeof...(Operands) == ArityOf(linalg::Form::form) && (std::same_as<Operands, Resident> || ...)) Resident \
  Name(const Operands&... operands) {                                                                                \
    return Elementwise(linalg::Function::k##Name, std::array{Operand(operands)...});                                 \
  }
LINALG_ELEMENTWISE_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW

// Equal and NotEqual have no operators, which would hide that they give arrays.
#define LINALG_OPERATOR(symbol, Name)                                                                            \
  template <class Left, class Right>                                                                             \
  requires(std::same_as<Left, Resident> || std::same_as<Right, Resident>) &&                                     \
      std::constructible_from<Operand, Left>&& std::constructible_from<Operand, Right> Resident operator symbol( \
          const Left& left, const Right& right) {                                                                \
    return Name(left, right);                                                                                    \
  }
LINALG_OPERATOR(+, Plus)
LINALG_OPERATOR(-, Subtract)
LINALG_OPERATOR(*, Multiply)
LINALG_OPERATOR(/, Divide)
LINALG_OPERATOR(%, Remainder)
LINALG_OPERATOR(&, BitwiseAnd)
LINALG_OPERATOR(|, BitwiseOr)
LINALG_OPERATOR(^, BitwiseXor)
LINALG_OPERATOR(<, Less)
LINALG_OPERATOR(<=, LessEqual)
LINALG_OPERATOR(>, Greater)
LINALG_OPERATOR(>=, GreaterEqual)
#undef LINALG_OPERATOR
inline Resident operator-(const Resident& x) { return Negative(x); }
inline Resident operator~(const Resident& x) { return BitwiseInvert(x); }

// As Clip, but either bound may be absent, and the result has the type of x unless a bound is of a higher kind.
Resident Clamp(const Resident& x, const std::optional<Operand>& min, const std::optional<Operand>& max);

// Views, which cost no step.

Resident BroadcastTo(const Resident& x, const Dims& shape);
Arrays BroadcastArrays(const Arrays& arrays);
Resident ExpandDims(const Resident& x, const Dims& axes);
Resident Squeeze(const Resident& x, const Dims& axes);
Resident Flip(const Resident& x, const Axes& axes = {});
Resident PermuteDims(const Resident& x, const Dims& axes);
Resident MoveAxis(const Resident& x, const Dims& source, const Dims& destination);
Resident MatrixTranspose(const Resident& x);
Resident Diagonal(const Resident& x, int64_t offset = 0);
Arrays Unstack(const Resident& x, int64_t axis = 0);
// A view if strides can express it. `copy` demands or forbids a copy.
Resident Reshape(const Resident& x, const Dims& shape, std::optional<bool> copy = {});

// Joining and repeating. Without an axis, the arrays are flattened first.

Resident Concat(const Arrays& arrays, std::optional<int64_t> axis = 0);
Resident Stack(const Arrays& arrays, int64_t axis = 0);
Resident Tile(const Resident& x, const Dims& repetitions);
Resident Repeat(const Resident& x, const Operand& repeats, std::optional<int64_t> axis = {});
Resident Roll(const Resident& x, const Dims& shifts, const Axes& axes = {});
Resident Diff(const Resident& x, int64_t axis = -1, int64_t n = 1, const std::optional<Resident>& prepend = {},
              const std::optional<Resident>& append = {});

// Indexing, as in NumPy. An index that is out of range is an error, at the latest when a result is read.

struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};
// An array holds integers, or is a mask.
using Index = std::variant<int64_t, Slice, NewAxis, Ellipsis, Resident>;

// x[key].
Resident At(const Resident& x, const std::vector<Index>& key);
// What x would be after x[key] = value.
Resident Updated(const Resident& x, const std::vector<Index>& key, const Operand& value);
Resident Take(const Resident& x, const Resident& indices, std::optional<int64_t> axis = {});
Resident TakeAlongAxis(const Resident& x, const Resident& indices, int64_t axis = -1);
// x, with the values added at the indices along the axis. Those at equal indices all count.
Resident IndexAdd(const Resident& x, const Resident& indices, const Operand& values, int64_t axis = 0);

// Reductions.

Resident Sum(const Resident& x, const Axes& axes = {}, bool keepdims = false, std::optional<DType> dtype = {});
Resident Prod(const Resident& x, const Axes& axes = {}, bool keepdims = false, std::optional<DType> dtype = {});
Resident Mean(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident Var(const Resident& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Resident Std(const Resident& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Resident Max(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident Min(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident Argmax(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident Argmin(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident All(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident Any(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident CountNonzero(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident LogSumExp(const Resident& x, const Axes& axes = {}, bool keepdims = false);
Resident CumulativeSum(const Resident& x, std::optional<int64_t> axis = {}, std::optional<DType> dtype = {},
                       bool include_initial = false);
Resident CumulativeProd(const Resident& x, std::optional<int64_t> axis = {}, std::optional<DType> dtype = {},
                        bool include_initial = false);

// Sorting and searching. Sorts are stable, and NaN is the largest.

Resident Sort(const Resident& x, int64_t axis = -1, bool descending = false);
Resident Argsort(const Resident& x, int64_t axis = -1, bool descending = false);
Resident SearchSorted(const Resident& sorted, const Operand& values, bool right = false);
Resident IsIn(const Operand& elements, const Operand& tested);
// The indices along each axis.
Arrays Nonzero(const Resident& x);
// The values in ascending order; where each is first; which each element is; and how many there are of each.
Arrays Unique(const Resident& x);

}  // namespace linalgd

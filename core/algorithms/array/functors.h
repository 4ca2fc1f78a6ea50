// The rows of core/ops/array/functions.h as code.
#pragma once

#include <utility>

#include "core/algorithms/array/scalar_math.h"
#include "core/ops/array/functions.h"

namespace linalg::arrays {

// The types of a function's first operand and of its result, if it computes in T.
template <Form kForm, class T>
using FirstOf = std::conditional_t<kForm == Form::kSelection, bool, T>;
template <Form kForm, class T>
using ResultOf = std::conditional_t<kForm == Form::kTest || kForm == Form::kComparison, bool,
                                    std::conditional_t<kForm == Form::kPart, RealOf<T>, T>>;

// Apply() ignores the operands that its function lacks.
template <Function kFunction>
struct Functor;

#define LINALG_ROW(Name, name, form, dtypes, work, ...)                                                     \
  template <>                                                                                               \
  struct Functor<Function::k##Name> {                                                                       \
    template <class T>                                                                                      \
    LINALG_KERNEL_CODE static ResultOf<Form::form, T> Apply(FirstOf<Form::form, T> x, [[maybe_unused]] T y, \
                                                            [[maybe_unused]] T z) {                         \
      return static_cast<ResultOf<Form::form, T>>(__VA_ARGS__);                                             \
    }                                                                                                       \
  };
LINALG_ELEMENTWISE_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW

using EveryFunction = std::make_index_sequence<kFunctions.size()>;

}  // namespace linalg::arrays

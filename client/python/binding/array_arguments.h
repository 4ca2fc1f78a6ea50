// Turns Python's arguments into those of the C++ client's array functions.
#pragma once

#include "client/python/binding/arrays.h"

namespace linalgd::python {

// Null unless it is a Resident.
const Tensor* TensorOf(nb::handle given);

// Of one call. NumPy's arrays among them go to the client of the first Resident, or else to the default one.
class ArrayArguments {
 public:
  explicit ArrayArguments(std::span<const nb::handle> all);

  template <class T>
  T As(nb::handle given) {
    return Convert(given, std::type_identity<T>());
  }

  // Whether an operator should take it, rather than leave it to the other type.
  static bool IsOperand(nb::handle given);

 private:
  template <class T>
  using To = std::type_identity<T>;

  Resident Convert(nb::handle given, To<Resident> type);
  linalgd::Operand Convert(nb::handle given, To<linalgd::Operand> type);
  Arrays Convert(nb::handle given, To<Arrays> type);
  std::vector<Index> Convert(nb::handle given, To<std::vector<Index>> type);
  Client Convert(nb::handle given, To<Client> type);
  static Number Convert(nb::handle given, To<Number> type);
  static Dims Convert(nb::handle given, To<Dims> type);
  static int64_t Convert(nb::handle given, To<int64_t> type);
  static double Convert(nb::handle given, To<double> type);
  static bool Convert(nb::handle given, To<bool> type);
  static DType Convert(nb::handle given, To<DType> type);
  static std::string_view Convert(nb::handle given, To<std::string_view> type);
  static SparsePattern Convert(nb::handle given, To<SparsePattern> type);

  template <class T>
  std::optional<T> Convert(nb::handle given, To<std::optional<T>> /*type*/) {
    return given.is_none() ? std::nullopt : std::optional<T>(As<T>(given));
  }

  Index IndexOf(nb::handle given);

  std::span<const nb::handle> all_;
  nb::object client_;
};

}  // namespace linalgd::python

// The C++ client's array functions, which take all their arguments by position. linalgd.array_api names them.
#include "client/cpp/arrays/recording.h"
#include "client/python/binding/array_arguments.h"

namespace linalgd::python {
namespace {

using Handles = absl::InlinedVector<nb::handle, 6>;

Handles HandlesOf(const nb::args& given, size_t count) {
  Handles handles;
  for (const nb::handle one : given) handles.push_back(one);
  if (handles.size() != count) throw nb::type_error("the function takes another number of arguments");
  return handles;
}

template <class Call>
void Define(nb::module_& module, const std::string& name, bool gives_several, Call call) {
  const std::string signature = fmt::format("def {}(*args: object) -> {}", name,
                                            gives_several ? "tuple[linalgd.Resident, ...]" : "linalgd.Resident");
  module.def(name.c_str(), call, nb::sig(signature.c_str()));
}

// Functions of one type share their code.
template <class Result, class... Parameters>
void Define(nb::module_& module, const std::string& name, Result (*function)(Parameters...)) {
  Define(module, name, std::is_same_v<Result, Arrays>, [function](const nb::args& given) {
    const Handles handles = HandlesOf(given, sizeof...(Parameters));
    ArrayArguments arguments(handles);
    return [&]<size_t... kPlaces>(std::index_sequence<kPlaces...>) {
      // Braces convert them in order.
      const std::tuple<std::decay_t<Parameters>...> converted{
          arguments.As<std::decay_t<Parameters>>(handles[kPlaces])...};
      return ToPython(std::apply(function, converted));
    }
    (std::index_sequence_for<Parameters...>());
  });
}

Resident Uploaded(const Client& /*client*/, const Resident& array) { return array; }

DType CommonDType(const nb::args& given) {
  std::vector<linalgd::Operand> operands;
  ArrayArguments arguments({});
  for (const nb::handle one : given) {
    if (nb::hasattr(one, "isnative")) {
      // Promotion looks only at an array's type.
      operands.emplace_back(
          Resident(std::make_shared<internal::ArrayValue>(), linalg::View::Dense(arguments.As<DType>(one), {0})));
    } else {
      operands.emplace_back(arguments.As<Number>(one));
    }
  }
  return Checked(internal::Promoted(operands));
}

}  // namespace

void BindArrayFunctions(nb::module_& module) {
  for (size_t i = 0; i < linalg::kFunctions.size(); ++i) {
    Define(module, std::string(linalg::kFunctions[i].name), false, [i](const nb::args& given) {
      const Handles handles = HandlesOf(given, ArityOf(linalg::kFunctions[i].form));
      ArrayArguments arguments(handles);
      absl::InlinedVector<linalgd::Operand, 3> operands;
      for (const nb::handle one : handles) operands.push_back(arguments.As<linalgd::Operand>(one));
      return ToPython(Elementwise(static_cast<linalg::Function>(i), operands));
    });
  }
  module.def(
      "promoted", [](const nb::args& given) { return NumPyDType(CommonDType(given)); },
      nb::sig("def promoted(*args: object) -> numpy.dtype[typing.Any]"));
  Define(module, "upload", Uploaded);
  Define(module, "full", Full);
  Define(module, "arange", Arange);
  Define(module, "linspace", Linspace);
  Define(module, "eye", Eye);
  Define(module, "tril", Tril);
  Define(module, "triu", Triu);
  Define(module, "astype", Astype);
  Define(module, "clamp", Clamp);
  Define(module, "broadcast_to", BroadcastTo);
  Define(module, "broadcast_arrays", BroadcastArrays);
  Define(module, "expand_dims", ExpandDims);
  Define(module, "squeeze", Squeeze);
  Define(module, "flip", Flip);
  Define(module, "permute_dims", PermuteDims);
  Define(module, "moveaxis", MoveAxis);
  Define(module, "matrix_transpose", MatrixTranspose);
  Define(module, "diagonal", Diagonal);
  Define(module, "unstack", Unstack);
  Define(module, "reshape", Reshape);
  Define(module, "concat", Concat);
  Define(module, "stack", Stack);
  Define(module, "tile", Tile);
  Define(module, "repeat", Repeat);
  Define(module, "roll", Roll);
  Define(module, "diff", Diff);
  Define(module, "take", Take);
  Define(module, "take_along_axis", TakeAlongAxis);
  Define(module, "index_add", IndexAdd);
  Define(module, "sum", Sum);
  Define(module, "prod", Prod);
  Define(module, "mean", Mean);
  Define(module, "var", Var);
  Define(module, "std", Std);
  Define(module, "max", Max);
  Define(module, "min", Min);
  Define(module, "argmax", Argmax);
  Define(module, "argmin", Argmin);
  Define(module, "all", All);
  Define(module, "any", Any);
  Define(module, "count_nonzero", CountNonzero);
  Define(module, "logsumexp", LogSumExp);
  Define(module, "cumulative_sum", CumulativeSum);
  Define(module, "cumulative_prod", CumulativeProd);
  Define(module, "sort", Sort);
  Define(module, "argsort", Argsort);
  Define(module, "searchsorted", SearchSorted);
  Define(module, "isin", IsIn);
  Define(module, "nonzero", Nonzero);
  Define(module, "unique", Unique);
  Define(module, "matmul", Matmul);
  Define(module, "vecdot", Vecdot);
  Define(module, "tensordot", Tensordot);
  Define(module, "einsum", Einsum);
  Define(module, "cross", Cross);
  Define(module, "trace", Trace);
  Define(module, "sparse_matmul", SparseMatmul);
  Define(module, "vector_norm", VectorNorm);
  Define(module, "matrix_norm", MatrixNorm);
  Define(module, "nuclear_norm", NuclearNorm);
  Define(module, "solve", Solve);
  Define(module, "solve_triangular", SolveTriangular);
  Define(module, "solve_banded", SolveBanded);
  Define(module, "lstsq", Lstsq);
  Define(module, "cholesky", Cholesky);
  Define(module, "cho_solve", ChoSolve);
  Define(module, "lu_factor", LuFactor);
  Define(module, "lu_solve", LuSolve);
  Define(module, "inv", Inv);
  Define(module, "det", Det);
  Define(module, "slogdet", Slogdet);
  Define(module, "eigh", Eigh);
  Define(module, "eigvalsh", Eigvalsh);
  Define(module, "eig", Eig);
  Define(module, "eigvals", Eigvals);
  Define(module, "svd", Svd);
  Define(module, "svdvals", Svdvals);
  Define(module, "qr", Qr);
  Define(module, "pinv", Pinv);
  Define(module, "matrix_rank", MatrixRank);
  Define(module, "matrix_power", MatrixPower);
  Define(module, "expm", Expm);
}

}  // namespace linalgd::python

#include "client/python/binding/recorder.h"

#include <nanobind/stl/pair.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/cpp/lazy/lazy_graph.h"
#include "client/python/binding/arrays.h"
#include "client/python/binding/patterns.h"
#include "core/ops/registry.h"

namespace linalgd::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using linalg::Error;
using linalg::Operation;
using linalg::Parameter;

constexpr int64_t kMostBytesConvertedHere = 64 << 10;  // A larger array streams as it is, and a step converts it.

absl::Status Ended() {
  return linalg::ErrorWithReasonName(absl::StatusCode::kFailedPrecondition, "CLOSED",
                                     "the program has ended; start another");
}

bool IsSparse(nb::handle given) {
  static nb::handle type;  // Not initialized here, where a thread would wait for another while it holds the GIL.
  if (!type.is_valid()) type = Imported("_sparse", "Sparse").release();
  return given.type().is(type);
}

Operand SparseOperand(nb::handle matrix, Label label) {
  Operand values(nb::getattr(matrix, "values"), label);
  values.sparse = nb::borrow(matrix);
  return values;
}

Dims SizesOf(const Operand& operand) {
  if (operand.sparse.is_valid()) return DimsOf(operand.sparse.attr("shape"));
  if (operand.result != nullptr) return DimsOf(operand.result->shape);
  return operand.tensor != nullptr ? operand.tensor->Made().shape() : operand.array.view.shape;
}

// Words a step's mistake for the method that was called, with the type of exception that NumPy would raise.
[[noreturn]] void RaiseForStep(const absl::Status& status, std::string_view label, const Operation& operation,
                               std::span<const Operand> operands) {
  std::string text(status.message());
  if (text.starts_with(fmt::format("{}: ", operation.name))) text.erase(0, operation.name.size() + 2);
  text = absl::StrReplaceAll(fmt::format("{}: {}", label, text), {{"a.pattern", "a"}});
  const auto says = [&](const char* words) { return absl::StrContains(text, words); };
  bool as_in_numpy = false;
  if (HasReason(status, Reason::kShapeMismatch)) {
    const bool takes_square = operation.signature.text.find("(n,n)") != std::string_view::npos;
    constexpr std::array<std::string_view, 6> kAnyShape = {"lstsq", "svd", "svdvals", "qr", "pinv", "cond"};
    as_in_numpy = says("must be square") || (takes_square && says("at least 2 axes")) ||
                  std::ranges::find(kAnyShape, label) != kAnyShape.end();
    const std::optional<size_t> b = FindParameter(operation.signature.operands, "b");
    const bool is_solve = b && operation.signature.operands[*b].last_axis_optional;
    for (const Operand& right : operands) {
      if (!is_solve || right.label.name != "b") continue;
      const Dims matrix = SizesOf(operands[0]);
      if (matrix.size() > 2 && SizesOf(right) == Dims(matrix.begin(), matrix.end() - 1)) {
        text += "; for a batch of vectors, pass b[..., None]";
      }
    }
  }
  Raise(linalg::ErrorWithReasonName(status.code(), ReasonName(status), text), as_in_numpy ? "MATRIX_SHAPE" : "");
}

Reported ReportedOf(std::string_view label, const Operation& operation, const Operand& matrix, const Dims& batch) {
  const Dims sizes = SizesOf(matrix);
  Reported reported{std::string(label), operation.name, batch, sizes.back()};
  reported.is_wide = sizes.size() > 1 && sizes[sizes.size() - 2] < sizes.back();
  if (!matrix.sparse.is_valid()) return reported;
  const nb::object pattern = matrix.sparse.attr("pattern");
  if (DimsOf(pattern.attr("_block_shape"))[0] > 1) reported.row_name = "block row";
  reported.first_row = nb::cast<int64_t>(nb::int_(pattern.attr("index_base")));
  return reported;
}

void RequireCanGive(std::string_view label, DType own, DType result) {
  if (CanConvert(own, result)) return;
  Raise(
      Error(Reason::kUnsupportedDtype, "{}: {} operands cannot give a {} result", label, NameOf(own), NameOf(result)));
}

DType KnownDType(nb::handle dtype) { return DTypeOf(dtype).value(); }  // NOLINT(bugprone-unchecked-optional-access)

}  // namespace

Recorder::Recorder(nb::handle client, bool takes_snapshots) : client_(client), program_(new Program) {
  program_->graph().watches_inputs = false;  // Snapshots do, and may copy an array instead of refusing a change.
  if (takes_snapshots) snapshots_.emplace();
}

Recorder::Results Recorder::Step(std::string_view label, std::string_view name, const Arguments& given,
                                 const Arguments& attributes, bool raises) {
  const Operation& operation = linalg::OperationNamed(name);
  Operands operands;
  const Operand* pivots = nullptr;
  nb::handle last_pattern;
  operands.reserve(given.size());
  for (size_t at = 0; const auto& [key, one] : given) {
    const Label called{label, nb::cast<std::string_view>(key)};
    const Parameter& parameter = operation.signature.operand(at++);
    if (parameter.type == Parameter::Type::kPattern) {
      last_pattern = one;
    } else if (at == 1 && operation.signature.is_sparse()) {
      operands.push_back(SparseOperand(one, called));
      ++at;
    } else if (parameter.optional && one.is_none()) {
      operands.emplace_back();
    } else if (Operand& operand = operands.emplace_back(one, called); parameter.type == Parameter::Type::kInt32) {
      operand.is_weak = true;
      pivots = &operand;
    }
  }
  const DType common = Promoted(operands);
  std::vector<Input> inputs;
  inputs.reserve(operation.signature.operands.size());
  for (const Operand& operand : operands) {
    if (&operand == pivots) {
      inputs.push_back(PivotsOf(operand));
    } else {
      Append(inputs, operand, common);
    }
  }
  if (last_pattern.is_valid()) inputs.emplace_back(*nb::cast<const Pattern&>(last_pattern).pattern);
  return Apply(label, operation, inputs, AttributesOf(attributes), operands, raises);
}

nb::object Recorder::Product(std::string_view label, std::string_view name, const Arguments& given,
                             const Arguments& attributes, nb::handle asked) {
  Operands operands;
  for (const auto& [key, one] : given) {
    const Label called{label, nb::cast<std::string_view>(key)};
    if (operands.empty() && IsSparse(one)) {
      operands.push_back(SparseOperand(one, called));
    } else if (operands.size() < 2 || !one.is_none()) {
      operands.emplace_back(one, called);
    }
  }
  const bool is_sparse = operands[0].sparse.is_valid();
  const Operation& operation = linalg::OperationNamed(is_sparse ? fmt::format("sparse_{}", name) : name);
  bool is_complex = false;
  for (const auto& [key, value] : attributes) is_complex |= PyComplex_CheckExact(value.ptr());
  // "tf32" only permits, and products that are bound by memory have no use for it.
  if (operation.name != "gemm" && attributes.contains("precision")) {
    if (attributes["precision"].equal(nb::str("refined"))) {
      Raise(Error(Reason::kInvalidParameter, "{}: precision refined is only for solve", label));
    }
    attributes["precision"] = nb::none();
  }
  Attributes converted = AttributesOf(attributes);
  const std::span<const Operand> all(operands);
  // With a type that was asked for, the term has that type and does not widen the factors.
  DType common = Promoted(asked.is_none() ? all : all.first(2), is_complex, !is_sparse);
  DType result = common;
  if (!asked.is_none()) {
    result = KnownDType(Call(Imported("_dtypes", "requested"), asked, Label{label, "dtype"}.Text()));
    RequireCanGive(label, common, result);
    if (all.size() > 2) RequireCanGive(label, Promoted(all.subspan(2)), result);
    if (IsHalf(common) && result == DType::kFloat32) {
      converted.Set("result_dtype", result);
    } else {
      common = result;
    }
  }
  std::vector<Input> inputs;
  inputs.reserve(all.size() + (is_sparse ? 1 : 0));
  for (size_t i = 0; i < all.size(); ++i) Append(inputs, all[i], i < 2 ? common : result);
  return Apply(label, operation, inputs, std::move(converted))[0];
}

nb::object Recorder::Sum(nb::handle a, nb::handle b, nb::handle alpha, nb::handle beta) {
  static const Operation& add = linalg::OperationNamed("add");
  Operands operands;
  bool is_complex = false;
  const auto take = [&](nb::handle given, std::string_view name) {
    PyObject* object = given.ptr();
    is_complex |= PyComplex_CheckExact(object);
    operands.emplace_back(given, Label{"add", name}).is_weak =
        PyBool_Check(object) || PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object);
  };
  const auto is_one = [](nb::handle factor) { return PyLong_CheckExact(factor.ptr()) && factor.equal(nb::int_(1)); };
  take(a, "a");
  take(b, "b");
  if (!is_one(alpha)) take(alpha, "alpha");
  if (!is_one(beta)) {
    operands.resize(3);
    take(beta, "beta");
  }
  const DType common = Promoted(operands, is_complex);
  std::vector<Input> inputs;
  inputs.reserve(operands.size());
  for (const Operand& operand : operands) Append(inputs, operand, common);
  return Apply("add", add, inputs, {})[0];
}

nb::object Recorder::Cast(nb::handle given, nb::handle dtype) {
  const Operand operand(given, {"astype", "a"});
  return Converted("astype", InputOf(operand, operand.dtype), KnownDType(dtype));
}

nb::object Recorder::FromZero(const StepResult& pivots) {
  return Apply("lu_factor", linalg::OperationNamed("subtract"), {pivots.value, 1.0}, {})[0];
}

void Recorder::Fetch(const StepResult& result, nb::handle array) {
  Check(AddStored(graph(), result.value, Output(HostArrayOf(array))));
  held_.push_back(nb::borrow(array));
}

void Recorder::Keep(const StepResult& result, nb::handle tensor) {
  Check(AddStored(graph(), result.value, nb::cast<Tensor&>(tensor).resident));
  held_.push_back(nb::borrow(tensor));
}

bool Recorder::KeepAs(nb::handle given, nb::handle dtype, nb::handle tensor) {
  const Input input = InputOf(Operand(given, {"put", "a"}), KnownDType(dtype));
  Check(AddStored(graph(), input, nb::cast<Tensor&>(tensor).resident));
  held_.push_back(nb::borrow(tensor));
  return std::holds_alternative<internal::HostArray>(input.source());
}

bool Recorder::IsWorthRunning() const {
  if (snapshots_) snapshots_->Verify();
  return program_ && !(graph().stored.empty() && reported_.empty());
}

Owned<Program> Recorder::TakeProgram() {
  if (!program_) Raise(Ended());
  return std::move(program_);
}

void Recorder::End() {
  program_.reset();
  derived_.clear();
  downloads_.clear();
  snapshots_.reset();
  held_.clear();
}

internal::Graph& Recorder::graph() const {
  if (!program_) Raise(Ended());
  return program_->graph();
}

Input Recorder::InputOf(const Operand& operand, DType dtype) {
  if (operand.result != nullptr) {
    if (operand.dtype == dtype) return operand.result->value;
    Raise(Error(Reason::kUnsupportedDtype,
                "{} is an earlier step's result of type {}, but is needed as {}. Convert it with astype, or give the "
                "program's inputs one type",
                operand.label.Text(), NameOf(operand.dtype), NameOf(dtype)));
  }
  nb::object array;
  Input source = SourceOf(operand, array);
  if (operand.dtype == dtype) return source;

  const auto* host = std::get_if<internal::HostArray>(&source.source());
  const auto* resident = std::get_if<Resident>(&source.source());
  const std::pair key(host != nullptr ? PlaceOf(host->data, host->view, host->byte_swapped)
                                      : PlaceOf(resident->lease().get(), resident->view()),
                      dtype);
  if (const auto found = derived_.find(key); found != derived_.end()) return found->second.second;
  const Input made = array.is_valid() && host->view.bytes() <= kMostBytesConvertedHere
                         ? Held(Call(array.attr("astype"), NumPyDType(dtype)))
                         : nb::cast<const StepResult&>(Converted(operand.label.method, source, dtype)).value;
  derived_.try_emplace(key, source, made);
  return made;
}

// `array` is set if NumPy has the elements.
Input Recorder::SourceOf(const Operand& operand, nb::object& array) {
  if (operand.tensor == nullptr) {
    array = operand.object;
    if (snapshots_) return Input(snapshots_->Take(operand));
    held_.push_back(array);
    return Input(operand.array);
  }
  if (operand.tensor->client.is(client_)) {
    const Resident resident = operand.tensor->Made();
    const absl::StatusOr<Input> stored = internal::AsStored(resident);
    CheckRead(resident, stored.status());
    // The first of the client's tensors chooses the daemon that the program runs on.
    const std::string address = resident.address();
    if (address_.empty()) address_ = address;
    if (address.empty() || address == address_) return *stored;
  }
  array = Downloaded(operand);
  return Input(HostArrayOf(array));
}

Input Recorder::PivotsOf(const Operand& operand) {
  if (operand.result == nullptr && operand.tensor == nullptr)
    return Held(Call(Imported("_dtypes", "one_based"), operand.object));
  const auto step = [&](std::string_view name, const std::vector<Input>& inputs, Attributes attributes = {}) {
    return nb::cast<const StepResult&>(
               Apply(operand.label.method, linalg::OperationNamed(name), inputs, std::move(attributes))[0])
        .value;
  };
  Input pivots = InputOf(operand, operand.dtype);
  if (operand.dtype != DType::kInt32) {
    // By way of a floating type, from which a wild pivot saturates instead of wrapping round into range.
    for (const DType dtype : {DType::kFloat64, DType::kInt32})
      pivots = step("cast", {pivots}, Attributes().Set("dtype", dtype));
  }
  return step("plus", {pivots, 1.0});
}

void Recorder::Append(std::vector<Input>& inputs, const Operand& operand, DType dtype) {
  inputs.push_back(operand ? InputOf(operand, dtype) : Input());
  if (!operand.sparse.is_valid()) return;
  const nb::object pattern =
      Call(nb::find(this).attr("_analysed"), nb::getattr(operand.sparse, "pattern"), operand.label.method);
  inputs.emplace_back(*nb::cast<const Pattern&>(pattern).pattern);
}

nb::object Recorder::Downloaded(const Operand& operand) {
  const Resident resident = operand.tensor->Made();
  for (const auto& [earlier, array] : downloads_) {
    if (earlier.value() == resident.value() && earlier.view() == resident.view()) return array;
  }
  return downloads_.emplace_back(resident, Call(nb::find(this).attr("_download"), operand.object)).second;
}

Input Recorder::Held(nb::object array) { return Input(HostArrayOf(held_.emplace_back(std::move(array)))); }

Recorder::Results Recorder::Apply(std::string_view label, const Operation& operation, const std::vector<Input>& inputs,
                                  Attributes attributes, std::span<const Operand> operands, bool raises) {
  if (!program_) RaiseForStep(Ended(), label, operation, operands);
  internal::Graph& graph = program_->graph();
  const absl::StatusOr<std::vector<Value>> values = AddStep(graph, operation, inputs, std::move(attributes));
  if (!values.ok()) RaiseForStep(values.status(), label, operation, operands);
  graph.steps.back().is_reported = raises;
  steps_.emplace_back(operation.name, label);
  if (raises) reported_.push_back(ReportedOf(label, operation, operands[0], graph.nodes.back().view.shape));

  const std::vector<Parameter>& parameters = operation.signature.results;
  int64_t count = std::ssize(*values);
  while (raises && count > 0 && parameters[count - 1].is_report) --count;
  auto results = nb::steal<Results>(PyTuple_New(count));
  for (int64_t i = 0; i < count; ++i) {
    const linalg::View& view = graph.nodes[(*values)[i].node].view;
    StepResult result{(*values)[i], view.dtype, ShapeOf(view.shape), parameters[i].is_report};
    PyTuple_SetItem(results.ptr(), i, nb::cast(std::move(result)).release().ptr());
  }
  return results;
}

nb::object Recorder::Converted(std::string_view label, const Input& input, DType dtype) {
  Attributes attributes;
  attributes.Set("dtype", dtype);
  return Apply(label, linalg::OperationNamed("astype"), {input}, std::move(attributes))[0];
}

void BindRecorder(nb::module_& module) {
  nb::class_<Reported>(module, "Reported")
      .def_ro("label", &Reported::label)
      .def_ro("operation", &Reported::operation)
      .def_prop_ro("batch", [](const Reported& self) { return ShapeOf(self.batch); })
      .def_ro("order", &Reported::order)
      .def_ro("is_wide", &Reported::is_wide)
      .def_ro("row_name", &Reported::row_name)
      .def_ro("first_row", &Reported::first_row);

  nb::class_<Recorder>(module, "Recorder")
      .def(nb::init<nb::handle, bool>())
      .def("_step", &Recorder::Step)
      .def("_product", &Recorder::Product, "label"_a, "name"_a, "given"_a, "attributes"_a, "asked"_a.none(),
           nb::sig("def _product(self, label: str, name: str, given: dict[str, typing.Any], attributes: dict[str, "
                   "typing.Any], asked: object) -> Value"))
      .def("_sum", &Recorder::Sum, "a"_a.none(), "b"_a.none(), "alpha"_a.none(), "beta"_a.none(),
           nb::sig("def _sum(self, a: object, b: object, alpha: object, beta: object) -> Value"))
      .def("_cast", &Recorder::Cast, nb::sig("def _cast(self, given: object, dtype: object, /) -> Value"))
      .def("_from_zero", &Recorder::FromZero, nb::sig("def _from_zero(self, pivots: Value, /) -> Value"))
      .def("_fetch", &Recorder::Fetch)
      .def("_keep", &Recorder::Keep)
      .def("_keep_as", &Recorder::KeepAs)
      .def("_is_worth_running", &Recorder::IsWorthRunning)
      .def("_close", &Recorder::End)
      .def_prop_ro("_steps", &Recorder::steps)
      .def_prop_ro("_step_count", &Recorder::step_count)
      .def_prop_ro("_reported", &Recorder::reported, nb::rv_policy::copy);
}

}  // namespace linalgd::python

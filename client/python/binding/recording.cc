#include "client/python/binding/recording.h"

#include <nanobind/typing.h>

#include "client/cpp/record/graph.h"
#include "client/cpp/record/host_array.h"
#include "core/ops/registry.h"
#include "core/sparse/analysis.h"

namespace linalgd::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)

// The format's number, the index base, the rows and columns of a block, and whether blocks are column-major.
using LayoutArguments = std::tuple<int, int64_t, int64_t, int64_t, bool>;

SparseLayout LayoutOf(const LayoutArguments& arguments) {
  const auto& [format, index_base, block_rows, block_columns, by_columns] = arguments;
  return {static_cast<SparseFormat>(format), index_base, block_rows, block_columns,
          by_columns ? Layout::kColumnMajor : Layout::kRowMajor};
}

Input ArrayOrNothing(nb::handle array) { return array.is_none() ? Input() : Input(HostArrayOf(array)); }

Input InputOf(Recording& recording, nb::handle given) {
  if (nb::isinstance<Value>(given)) return nb::cast<const Value&>(given);
  if (nb::isinstance<Tensor>(given)) return *nb::cast<const Tensor&>(given).resident;
  if (nb::isinstance<Pattern>(given)) return *nb::cast<const Pattern&>(given).pattern;
  if (!given.is_none()) recording.held.push_back(nb::borrow(given));
  return ArrayOrNothing(given);
}

internal::Graph& GraphOf(const Recording& recording) {
  if (!recording.program) Raise(linalg::Error(Reason::kInvalidProgram, "the program has run"));
  return recording.program->graph();
}

// Each result's value, shape and type, and whether it is a report.
using Results = std::vector<std::tuple<Value, Shape, std::string_view, bool>>;

Results Apply(Recording& recording, std::string_view name, const nb::typed<nb::list, nb::any>& operands,
              const nb::typed<nb::dict, nb::str, nb::any>& attributes, bool reported) {
  internal::Graph& graph = GraphOf(recording);
  const linalg::Operation& operation = linalg::OperationNamed(name);
  std::vector<Input> inputs;
  inputs.reserve(operands.size());
  for (const nb::handle operand : operands) inputs.push_back(InputOf(recording, operand));
  Results results;
  for (const Value& value : Checked(AddStep(graph, operation, inputs, AttributesOf(attributes)))) {
    const linalg::View& view = graph.nodes[value.node].view;
    results.emplace_back(value, ShapeOf(view.shape), NameOf(view.dtype),
                         operation.signature.results[results.size()].is_report);
  }
  graph.steps.back().is_reported = reported;
  return results;
}

Value Rearranged(const Value& value, const Shape& order) {
  Dims axes = DimsOf(order);
  for (int64_t& axis : axes) {
    if (value.axes && axis != kNewAxis) axis = value.axes->at(axis);
  }
  return {value.program, value.node, std::move(axes)};
}

Pattern MakePattern(const LayoutArguments& layout, int64_t rows, int64_t columns, nb::handle offsets,
                    nb::handle indices, nb::handle row_indices) {
  const IndexArrays arrays{ArrayOrNothing(offsets), ArrayOrNothing(indices), ArrayOrNothing(row_indices)};
  Pattern made;
  {
    const WithoutGil released;
    made.pattern.reset(new SparsePattern(LayoutOf(layout), rows, columns, arrays));
  }
  Check(made.pattern->status());
  return made;
}

auto ConvertedArrays(const Pattern& pattern, const LayoutArguments& layout) {
  const SparsePattern converted = Checked([&] {
    const WithoutGil released;
    return pattern.pattern->Converted(LayoutOf(layout));
  }());
  return std::tuple(BytesOf(converted.offsets()), BytesOf(converted.indices()), BytesOf(converted.row_indices()));
}

size_t Checksum(nb::handle array) {
  constexpr int64_t kMostBytesUnderGil = 1 << 20;
  const internal::HostArray described = HostArrayOf(array);
  std::optional<WithoutGil> released;
  if (described.view.bytes() > kMostBytesUnderGil) released.emplace();
  return HashOfContents(described);
}

// Each one's name, description and signature, and the names of its required operands, optional ones and attributes.
auto Operations() {
  using Names = std::vector<std::string_view>;
  std::vector<std::tuple<std::string_view, std::string_view, std::string_view, Names, Names, Names>> rows;
  for (const linalg::Operation* operation : linalg::AllOperations()) {
    Names required;
    Names optional;
    Names attributes;
    for (const linalg::Parameter& operand : operation->signature.operands) {
      (operand.optional ? optional : required).push_back(operand.name);
    }
    for (const linalg::AttributeSpec& attribute : operation->attributes) attributes.push_back(attribute.name);
    rows.emplace_back(operation->name, operation->doc, operation->signature.text, required, optional, attributes);
  }
  return rows;
}

}  // namespace

// Python keeps arrays from changing between steps by itself, since it may copy them.
Recording::Recording() : program(new Program) { program->graph().watches_inputs = false; }

void BindRecording(nb::module_& module) {
  nb::class_<Value>(module, "Value").def("rearranged", Rearranged, "order"_a, "A view, where -1 is a new axis.");

  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("is_made", [](const Tensor& self) { return !self.resident->empty(); })
      .def_prop_ro("dtype", [](const Tensor& self) { return NameOf(self.resident->dtype()); })
      .def_prop_ro("shape", [](const Tensor& self) { return ShapeOf(self.resident->shape()); })
      .def_prop_ro("strides", [](const Tensor& self) { return ShapeOf(self.resident->view().strides); })
      .def_prop_ro("address", [](const Tensor& self) { return self.resident->address(); })
      .def_prop_ro("released", [](const Tensor& self) { return self.resident->released(); })
      .def("release",
           [](const Tensor& self) {
             const WithoutGil released;
             if (!IsForked()) self.resident->Release();
           })
      .def(
          "view",
          [](const Tensor& self, const Shape& shape, const Shape& strides, int64_t shift) {
            const linalg::View& own = self.resident->view();
            return Tensor(
                Resident(self.resident->lease(), {own.dtype, DimsOf(shape), DimsOf(strides), own.offset + shift}));
          },
          "shape"_a, "strides"_a, "shift"_a);

  nb::class_<Pattern>(module, "Pattern")
      .def("converted_arrays", ConvertedArrays, "layout"_a,
           "The int32 offsets, indices and row indices in another format.");
  module.def("make_pattern", MakePattern, "layout"_a, "rows"_a, "columns"_a, "offsets"_a.none(), "indices"_a.none(),
             "row_indices"_a.none());

  nb::class_<Recording>(module, "Recording")
      .def(nb::init())
      .def("apply", Apply, "name"_a, "operands"_a, "attributes"_a, "reported"_a)
      .def(
          "fetch",
          [](Recording& self, const Value& value, nb::handle array) {
            self.held.push_back(nb::borrow(array));
            Check(AddStored(GraphOf(self), value, Output(HostArrayOf(array))));
          },
          "value"_a, "array"_a)
      .def(
          "keep",
          [](Recording& self, nb::handle input) {
            auto tensor = nb::typed<nb::object, Tensor>(self.held.emplace_back(nb::cast(Tensor())));
            Check(AddStored(GraphOf(self), InputOf(self, input), *nb::cast<Tensor&>(tensor).resident));
            return tensor;
          },
          "input"_a, "The tensor is made when the program runs.");

  module.def("checksum", Checksum, "array"_a);
  module.def("analysis_bytes", linalg::AnalysisBytes, "rows"_a, "columns"_a, "stored"_a);
  module.def("operations", Operations);
}

}  // namespace linalgd::python

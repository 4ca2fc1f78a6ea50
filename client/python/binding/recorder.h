// Adds steps to a program: takes operands as callers give them, and settles their types. The C++ client checks their
// shapes, against the operation table.
#pragma once

#include "client/cpp/record/graph.h"
#include "client/python/binding/snapshots.h"

namespace linalgd::python {

// A step whose failed items raise an error, since its caller did not ask for `info`.
struct Reported {
  std::string label;
  std::string_view operation;
  Dims batch;
  int64_t order = 0;                  // The columns of its matrix.
  bool is_wide = false;               // Its matrix has fewer rows than that.
  std::string_view row_name = "row";  // What its reports count, and from where.
  int64_t first_row = 0;
};

// The base of Python's Program, whose `_download` and `_analysed` it calls. Unlike a C++ caller's program, it raises
// each mistake at once and can go on after it. A `label` is the method that the caller knows a step as.
class Recorder {
 public:
  using Arguments = nb::typed<nb::dict, nb::str, nb::any>;
  using Results = nb::typed<nb::tuple, StepResult, nb::ellipsis>;

  Recorder(nb::handle client, bool takes_snapshots);

  // `given` is in the order of the table's row, with None for an absent operand and a Sparse for values and a pattern.
  // If failed items are to raise an error, there are no reports.
  Results Step(std::string_view label, std::string_view name, const Arguments& given, const Arguments& attributes,
               bool raises);
  // `given` is two factors, and perhaps the term that beta scales. `asked` is the caller's choice of the result's type.
  nb::object Product(std::string_view label, std::string_view name, const Arguments& given, const Arguments& attributes,
                     nb::handle asked);
  nb::object Sum(nb::handle a, nb::handle b, nb::handle alpha, nb::handle beta);
  nb::object Cast(nb::handle given, nb::handle dtype);
  // The daemon's pivots count from 1.
  nb::object FromZero(const StepResult& pivots);

  void Fetch(const StepResult& result, nb::handle array);
  void Keep(const StepResult& result, nb::handle tensor);
  // Keeps any operand in `dtype`. Returns whether that is only a matter of sending a host array.
  bool KeepAs(nb::handle given, nb::handle dtype, nb::handle tensor);

  // Whether it is open and has an effect. Raises if an array has changed.
  bool IsWorthRunning() const;
  Owned<Program> TakeProgram();
  // Lets go of every array, since a program and its values often stay in scope.
  void End();

  const auto& steps() const { return steps_; }
  size_t step_count() const { return steps_.size(); }
  const std::vector<Reported>& reported() const { return reported_; }

 private:
  using Operands = absl::InlinedVector<Operand, 4>;

  internal::Graph& graph() const;
  // The operand in `dtype`, as the C++ client takes it. One that is used twice travels once.
  Input InputOf(const Operand& operand, DType dtype);
  // The same, of pivots that count from 0, as the daemon wants them: in int32, and from 1.
  Input PivotsOf(const Operand& operand);
  // Of the Resident's own daemon, or else in this process.
  Input SourceOf(const Operand& operand, nb::object& array);
  // Of a sparse matrix, also its pattern.
  void Append(std::vector<Input>& inputs, const Operand& operand, DType dtype);
  nb::object Downloaded(const Operand& operand);
  Input Held(nb::object array);
  // `operands` are for errors to describe.
  Results Apply(std::string_view label, const linalg::Operation& operation, const std::vector<Input>& inputs,
                Attributes attributes, std::span<const Operand> operands = {}, bool raises = false);
  nb::object Converted(std::string_view label, const Input& input, DType dtype);

  nb::handle client_;
  std::string address_;                                          // Of the daemon that holds its resident operands.
  std::vector<std::pair<std::string_view, std::string>> steps_;  // Each one's operation and label.
  std::vector<Reported> reported_;
  std::vector<nb::object> held_;  // The arrays and tensors that the members below point into.
  std::optional<Snapshots> snapshots_;
  std::vector<std::pair<Resident, nb::object>> downloads_;
  // Inputs by their source and their type. The source is held so that none takes its place.
  std::map<std::pair<Place, DType>, std::pair<Input, Input>> derived_;
  Owned<Program> program_;  // Null once it has ended.
};

void BindRecorder(nb::module_& module);

}  // namespace linalgd::python

// The calls on sparse patterns. Their sizes depend on their data, so they are not steps of programs.
#include "core/ops/registry.h"
#include "proto/wire/sparse.h"
#include "server/methods.h"
#include "server/replies.h"
#include "server/requests.h"

namespace linalg {
namespace {

// Each of the two functions that read a request returns before the reply is written, however slowly that goes.

absl::StatusOr<Outcome> ReadAndAnalyze(Engine& engine, Call& call) {
  v1::AnalyzeSparseRequest request;
  LINALG_ASSIGN_OR_RETURN(const RequestBody body, call.ReadOne(request));
  LINALG_ASSIGN_OR_RETURN(PatternSource source,
                          TensorReader(body.payloads, engine.options().limits).Read(request.pattern()));
  auto* described = std::get_if<PatternSpec>(&source);
  if (described == nullptr) {
    return Error(Reason::kInvalidParameter, "pattern must be described in full, but is an analysis already");
  }
  return engine.AnalyzePattern(call.caller(), {.pattern = std::move(*described),
                                               .device = FromProto(request.device()),
                                               .idle_expiry = IdleExpiryOf(request),
                                               .request_id = request.request_id()});
}

absl::Status AnalyzeSparse(Engine& engine, Call& call) {
  LINALG_ASSIGN_OR_RETURN(const Outcome outcome, ReadAndAnalyze(engine, call));
  const std::string& handle = outcome.outputs[0].handle;
  LINALG_ASSIGN_OR_RETURN(const auto analysis, engine.store().Find(call.caller().name, handle));
  const PatternInfo& pattern = *analysis->pattern;
  v1::AnalyzeSparseResponse response;
  wire::Describe(analysis->view, *response.mutable_analysis());
  response.mutable_analysis()->set_handle(handle);
  response.set_stored_values(pattern.stored);
  response.set_entries(pattern.entries);
  response.set_symbolic_row(pattern.ReportedRow(pattern.missing_diagonal));
  FillExecution(outcome.device, outcome.timing, *response.mutable_execution());
  return call.WriteLast(response, {});
}

ConversionTarget TargetOf(const v1::ConvertSparseRequest& request) {
  const DType index_dtype = wire::FromProto(request.index_dtype()).value_or(DType::kInt32);
  return {.layout = wire::FromProto(request.layout()),
          .index_dtype = index_dtype,
          .offset_dtype = wire::FromProto(request.offset_dtype()).value_or(index_dtype)};
}

// The converted arrays pass through a program with the values, so that all are kept, limited and replayed as one.
absl::StatusOr<wire::Attachments> ReadAndConvert(Engine& engine, Call& call, v1::ConvertSparseResponse& response) {
  v1::ConvertSparseRequest request;
  LINALG_ASSIGN_OR_RETURN(const RequestBody body, call.ReadOne(request));
  LINALG_ASSIGN_OR_RETURN(Output output, OutputOf(request.options(), "convert_sparse"));
  output.layout = Layout::kRowMajor;
  TensorReader tensors(body.payloads, engine.options().limits);
  LINALG_ASSIGN_OR_RETURN(PatternSource source, tensors.Read(request.a().pattern()));
  LINALG_ASSIGN_OR_RETURN(PatternSpec converted, engine.ConvertPattern(call.caller(), source, TargetOf(request)));

  v1::SparsePattern& pattern = *response.mutable_a()->mutable_pattern();
  *pattern.mutable_layout() = request.layout();
  pattern.set_rows(converted.rows);
  pattern.set_columns(converted.columns);
  Program program;
  std::vector<v1::Tensor*> fields;
  const auto give = [&](std::string ref, v1::Tensor* field) {
    program.outputs.emplace_back(output).ref = std::move(ref);
    fields.push_back(field);
  };
  const auto pass = [&](const std::string& name, const TensorSpec& array, v1::Tensor* field) {
    program.inputs.push_back({name, array});
    give(name, field);
  };
  if (converted.offsets) pass("offsets", *converted.offsets, pattern.mutable_offsets());
  if (converted.indices) pass("indices", *converted.indices, pattern.mutable_indices());
  if (converted.row_indices) pass("row_indices", *converted.row_indices, pattern.mutable_row_indices());
  if (request.a().has_values()) {
    Step& step = program.steps.emplace_back(Step{.name = "repack", .operation = &SparseRepackOperation()});
    step.operands.resize(step.operation->signature.operands.size());
    LINALG_ASSIGN_OR_RETURN(TensorSpec values, tensors.Read(request.a().values()));
    SetOperand(step, "a.values", std::move(values));
    SetOperand(step, "a.pattern", std::move(source));
    SetOperand(step, "onto", std::move(converted));
    give("repack.values", response.mutable_a()->mutable_values());
  }
  ApplyOptions(request.options(), tensors, program);

  const absl::StatusOr<Outcome> outcome = engine.Run(call.caller(), program);
  call.NoteProgram(program, outcome);
  LINALG_RETURN_IF_ERROR(outcome.status());
  wire::Attachments attachments(outcome->cost.reply_bytes);
  for (size_t i = 0; i < fields.size(); ++i) FillTensor(program, outcome->outputs[i], *fields[i], attachments);
  FillExecution(outcome->device, outcome->timing, *response.mutable_execution());
  return attachments;
}

absl::Status ConvertSparse(Engine& engine, Call& call) {
  v1::ConvertSparseResponse response;
  LINALG_ASSIGN_OR_RETURN(const wire::Attachments attachments, ReadAndConvert(engine, call, response));
  return call.WriteLast(response, attachments);
}

}  // namespace

Methods PatternMethods(Engine& engine) {
  return {{"AnalyzeSparse", std::bind_front(AnalyzeSparse, std::ref(engine))},
          {"ConvertSparse", std::bind_front(ConvertSparse, std::ref(engine))}};
}

}  // namespace linalg

// The calls on sparse patterns. Their sizes depend on their data, so they are not steps of programs.
#include "proto/wire/sparse.h"
#include "server/methods/methods.h"
#include "server/methods/replies.h"
#include "server/methods/requests.h"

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
  const OutputTensor& analysis = outcome.outputs[0];
  const PatternInfo& pattern = *outcome.pattern;
  v1::AnalyzeSparseResponse response;
  DescribeResident(analysis.handle, analysis.view, *response.mutable_analysis());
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

v1::Tensor& FieldFor(const OutputTensor& output, v1::SparseMatrix& matrix) {
  v1::SparsePattern& pattern = *matrix.mutable_pattern();
  if (output.ref == "offsets") return *pattern.mutable_offsets();
  if (output.ref == "indices") return *pattern.mutable_indices();
  return output.ref == "row_indices" ? *pattern.mutable_row_indices() : *matrix.mutable_values();
}

absl::StatusOr<wire::Attachments> ReadAndConvert(Engine& engine, Call& call, v1::ConvertSparseResponse& response) {
  v1::ConvertSparseRequest request;
  LINALG_ASSIGN_OR_RETURN(const RequestBody body, call.ReadOne(request));
  TensorReader tensors(body.payloads, engine.options().limits);
  ConvertSpec spec{.target = TargetOf(request)};
  LINALG_ASSIGN_OR_RETURN(spec.pattern, tensors.Read(request.a().pattern()));
  if (request.a().has_values()) {
    LINALG_ASSIGN_OR_RETURN(spec.values, tensors.Read(request.a().values()));
  }
  LINALG_ASSIGN_OR_RETURN(spec.output, OutputOf(request.options(), "convert_sparse"));
  spec.output.layout = Layout::kRowMajor;
  ApplyOptions(request.options(), tensors, spec.settings);

  const absl::StatusOr<Outcome> outcome = engine.ConvertSparse(call.caller(), spec);
  call.NoteProgram(spec.settings, outcome);
  LINALG_RETURN_IF_ERROR(outcome.status());
  v1::SparseMatrix& matrix = *response.mutable_a();
  *matrix.mutable_pattern()->mutable_layout() = request.layout();
  matrix.mutable_pattern()->set_rows(outcome->pattern->rows);
  matrix.mutable_pattern()->set_columns(outcome->pattern->columns);
  wire::Attachments attachments(outcome->cost.reply_bytes);
  for (const OutputTensor& output : outcome->outputs) {
    FillTensor(spec.settings, output, FieldFor(output, matrix), attachments);
  }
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

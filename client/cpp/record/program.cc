#include "linalgd/program.h"

#include <atomic>

#include "client/cpp/record/graph.h"
#include "core/ops/registry.h"

namespace linalgd {

using internal::Graph;
using linalg::Error;
using linalg::Operation;

Program::Program() : graph_(std::make_unique<Graph>()) {
  static std::atomic<uint64_t> programs = 0;
  graph_->id = ++programs;
}

Program Program::ForImmediateUse() {
  Program program;
  program.graph_->watches_inputs = false;
  return program;
}

Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

SparseMatrix Program::ConvertSparse(const SparseMatrix& a, const SparseLayout& layout) {
  const absl::StatusOr<SparsePattern> converted = a.pattern.Converted(layout);
  graph_->status.Update(linalg::WithContext(converted.status(), "convert_sparse"));
  return SparseRepack(a, converted.value_or(SparsePattern()));
}

std::vector<Value> Program::Apply(std::string_view name, const std::vector<Input>& operands, Attributes attributes) {
  const Operation* operation = linalg::FindOperation(name);
  if (operation == nullptr) {
    graph_->status.Update(Error(Reason::kUnknownOperation, "there is no operation called {}", linalg::Quoted(name)));
    return std::vector<Value>(1);
  }
  absl::StatusOr<std::vector<Value>> results = AddStep(*graph_, *operation, operands, std::move(attributes));
  graph_->status.Update(results.status());
  return results.ok() ? *std::move(results) : std::vector<Value>(operation->signature.results.size());
}

Value Program::Transposed(const Value& value) {
  const absl::StatusOr<Value> transposed = internal::Transposed(*graph_, value);
  graph_->status.Update(transposed.status());
  return transposed.value_or(Value());
}

void Program::Store(const Input& value, Output destination) {
  if (!graph_->status.ok() || std::holds_alternative<std::monostate>(destination.destination())) return;
  graph_->status = AddStored(*graph_, value, std::move(destination));
}

}  // namespace linalgd

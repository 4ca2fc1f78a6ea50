#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "linalgd/methods.h"

namespace linalgd {

namespace internal {
struct Graph;
}

class Client;

// Operations to run as one call, so that what passes between them stays on the daemon. Client::Run cuts a large batch
// into chunks, and reports the first mistake made while building. A program may be run any number of times, and reads
// its inputs' memory afresh each time. So it is a mistake to name memory again after changing it, as a loop does that
// refills one buffer: every step would get the last contents. Naming an array reads it once, to find that out.
//
// methods.h has a method for each operation. Those that give a sparse matrix's values give them with their pattern:
// later steps take that as it is, and Store takes its `values`.
class Program : public ProgramMethods<Program> {
 public:
  Program();
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  SparseMatrix ConvertSparse(const SparseMatrix& a, const SparseLayout& layout);

  // Any operation, by name. Operands and results are in the order of its signature, in which a sparse matrix is
  // two operands: its values, and then its pattern.
  std::vector<Value> Apply(std::string_view name, const std::vector<Input>& operands, Attributes attributes = {});

  // A view with the last two axes exchanged, which costs no step.
  Value Transposed(const Value& value);

  // One value may be stored in several places.
  void Store(const Input& value, Output destination);

  const internal::Graph& graph() const { return *graph_; }
  internal::Graph& graph() { return *graph_; }

 private:
  friend class Client;

  // For a call of one step, between whose making and running nothing can change.
  static Program ForImmediateUse();

  std::unique_ptr<internal::Graph> graph_;
};

}  // namespace linalgd

#include "core/ops/registry.h"

#include <fmt/format.h>

#include <cstdlib>
#include <unordered_map>
#include <vector>

#include "core/ops/families.h"

namespace linalg {
namespace {

[[noreturn]] void AbortFor(std::string_view fault, std::string_view name) {
  fmt::print(stderr, "linalgd: {} called {}\n", fault, name);
  std::abort();
}

struct Table {
  Table() {
    for (const auto family : kFamilies) {
      for (const Operation& operation : family()) {
        if (!by_name.emplace(operation.name, &operation).second) AbortFor("two operations are", operation.name);
        if (!operation.internal) listed.push_back(&operation);
        if (!operation.internal && !operation.takes_arrays()) of_matrices.push_back(&operation);
      }
    }
  }

  std::unordered_map<std::string_view, const Operation*> by_name;
  std::vector<const Operation*> listed;
  std::vector<const Operation*> of_matrices;
};

const Table& TheTable() {
  static const Table kTable;
  return kTable;
}

}  // namespace

std::span<const Operation* const> AllOperations() { return TheTable().listed; }

std::span<const Operation* const> MatrixOperations() { return TheTable().of_matrices; }

const Operation* FindOperation(std::string_view name) {
  const auto found = TheTable().by_name.find(name);
  return found != TheTable().by_name.end() && !found->second->internal ? found->second : nullptr;
}

const Operation& OperationNamed(std::string_view name) {
  if (!TheTable().by_name.contains(name)) AbortFor("there is no operation", name);
  return *TheTable().by_name.at(name);
}

}  // namespace linalg

#include "core/ops/registry.h"

#include <fmt/core.h>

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
      }
    }
  }

  const Operation* Find(std::string_view name) const {
    const auto found = by_name.find(name);
    return found != by_name.end() ? found->second : nullptr;
  }

  std::unordered_map<std::string_view, const Operation*> by_name;
  std::vector<const Operation*> listed;
};

const Table& TheTable() {
  static const Table kTable;
  return kTable;
}

}  // namespace

std::span<const Operation* const> AllOperations() { return TheTable().listed; }

const Operation* FindOperation(std::string_view name) {
  const Operation* operation = TheTable().Find(name);
  return operation != nullptr && !operation->internal ? operation : nullptr;
}

const Operation& OperationNamed(std::string_view name) {
  const Operation* operation = TheTable().Find(name);
  if (operation == nullptr) AbortFor("there is no operation", name);
  return *operation;
}

}  // namespace linalg

#include "core/ops/attributes.h"

namespace linalg {

Attributes::Value& Attributes::Slot(std::string_view name) {
  for (Entry& entry : entries_) {
    if (entry.first == name) return entry.second;
  }
  return entries_.emplace_back(name, Value()).second;
}

const Attributes::Value* Attributes::Find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

}  // namespace linalg

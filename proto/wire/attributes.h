// Attributes, as Apply and GetServerInfo carry them.
#pragma once

#include "core/ops/attributes.h"
#include "linalg/v1/program.pb.h"

namespace linalg::wire {

// `value` is one that binding to `spec` accepts.
v1::Attribute ToProto(const AttributeSpec& spec, const AttributeValue& value);

// Binding checks the value's type.
absl::StatusOr<AttributeValue> ValueOf(const v1::Attribute& attribute);

}  // namespace linalg::wire

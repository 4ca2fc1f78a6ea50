// The passes that take work out of a bound plan, whatever device it will run on.
#pragma once

#include "core/engine/plan/plan.h"
#include "core/graph/dataflow.h"

namespace linalg {

Dataflow DataflowOf(const Plan& plan);

// Points operands past the row-major copies that binding made for views, wherever strides into the copy's source select
// the same elements. DropDeadSteps() then removes the copies that have no reader left.
void FoldViews(Plan& plan);

// Removes the steps that the caller cannot observe. An `info` that is returned counts as an output, and a step that
// checks its indices or its triangle stays, since it may fail the call.
void DropDeadSteps(Plan& plan);

}  // namespace linalg

#pragma once

#include <stop_token>

#include "client/load/report/results.h"
#include "client/load/step.h"

namespace linalgd::load {

// Runs every step that the settings ask for, and judges them. Whatever goes wrong is in the results.
Results RunLoadTest(const Settings& settings, const std::stop_token& interrupt, const Progress& progress);

}  // namespace linalgd::load

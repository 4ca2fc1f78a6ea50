// The log, which goes to standard error as one line for each entry, whatever its text holds.
#pragma once

#include <spdlog/common.h>

#include <string>
#include <utility>
#include <vector>

#include "server/settings.h"

namespace linalg {

void StartLog(const Settings& settings);

// Says why the process ends, even if the log is off.
void ReportFatal(const Settings& settings, const std::string& message);

// One entry, with names and values after its message.
using LogFields = std::vector<std::pair<const char*, std::string>>;
void LogWithFields(spdlog::level::level_enum level, const std::string& message, LogFields fields);

}  // namespace linalg

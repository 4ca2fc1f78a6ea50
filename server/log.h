// The log, which goes to standard error as one line for each entry, whatever its text holds.
#pragma once

#include <string>

#include "server/settings.h"

namespace linalg {

void StartLog(const Settings& settings);

// Says why the process ends, even if the log is off.
void ReportFatal(const Settings& settings, const std::string& message);

// While it lives, what its thread logs is marked as being about this call.
class LoggedCall {
 public:
  struct Fields {
    std::string request_id;
    std::string method;
    std::string caller;
    std::string peer;
  };

  explicit LoggedCall(Fields fields);
  LoggedCall(const LoggedCall&) = delete;
  LoggedCall& operator=(const LoggedCall&) = delete;
  ~LoggedCall();

 private:
  const Fields fields_;
};

}  // namespace linalg

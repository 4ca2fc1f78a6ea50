#pragma once

#include <variant>

#include "client/load/report/results.h"

namespace linalgd::load {

// An exit status if there is no test to run; the help or the mistake has then been printed.
std::variant<Settings, ExitStatus> ReadFlags(int argc, char** argv);

}  // namespace linalgd::load

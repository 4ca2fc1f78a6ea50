// Numbers for people, to three digits. NaN is "-".
#pragma once

#include <string>

namespace linalgd::load {

// As "<0.001", "0.0123", "456" or "78.9k".
std::string FormatNumber(double value);

// As "85.2 us" or "1.5 s".
std::string FormatSeconds(double seconds);

}  // namespace linalgd::load

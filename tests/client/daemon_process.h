#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace linalgd::test {

// A running copy of the program that LINALGD_BINARY names. It sees no LINALGD_* variable, and ends with this object or
// with the thread that made it.
class DaemonProcess {
 public:
  // Returns once the daemon listens, and throws if it does not.
  explicit DaemonProcess(std::vector<std::string> flags, const std::string& listen = "127.0.0.1:0");
  DaemonProcess(const DaemonProcess&) = delete;
  DaemonProcess& operator=(const DaemonProcess&) = delete;
  ~DaemonProcess() { Kill(); }

  const std::string& address() const { return address_; }
  int64_t PeakResidentBytes() const;

  // While frozen it keeps its sockets, but answers nothing.
  void Freeze() const;
  void Thaw() const;
  void Kill();

 private:
  pid_t pid_ = 0;
  std::string address_;
};

}  // namespace linalgd::test

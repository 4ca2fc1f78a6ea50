#include "tests/client/daemon_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace linalgd::test {
namespace {

std::string ReadLine(int file) {
  constexpr int kPatienceMilliseconds = 60'000;
  std::string line;
  pollfd ready{.fd = file, .events = POLLIN};
  for (char next = 0; poll(&ready, 1, kPatienceMilliseconds) == 1 && read(file, &next, 1) == 1 && next != '\n';) {
    line += next;
  }
  return line;
}

}  // namespace

DaemonProcess::DaemonProcess(std::vector<std::string> flags, const std::string& listen) {
  const char* binary = std::getenv("LINALGD_BINARY");
  if (binary == nullptr) throw std::runtime_error("set LINALGD_BINARY to the path of linalgd");
  flags.insert(flags.begin(), {binary, "--listen=" + listen, "--log-level=error"});
  std::vector<char*> arguments(flags.size() + 1);
  for (size_t i = 0; i < flags.size(); ++i) arguments[i] = flags[i].data();
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LINALGD_")) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  std::array<int, 2> output{};
  if (pipe2(output.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output[1], STDOUT_FILENO);
    execve(binary, arguments.data(), environment.data());
    _exit(EXIT_FAILURE);
  }
  close(output[1]);
  const std::string line = ReadLine(output[0]);
  close(output[0]);

  constexpr std::string_view kReady = "listening on ";
  if (!line.starts_with(kReady)) {
    Kill();
    throw std::runtime_error(flags[0] + " did not start; it printed '" + line + "'");
  }
  address_ = line.substr(kReady.size());
}

int64_t DaemonProcess::PeakResidentBytes() const {
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  throw std::runtime_error("the daemon has no VmHWM");
}

void DaemonProcess::Freeze() const {
  if (pid_ > 0 && kill(pid_, SIGSTOP) == 0) waitpid(pid_, nullptr, WUNTRACED);
}

void DaemonProcess::Thaw() const {
  if (pid_ > 0) kill(pid_, SIGCONT);
}

void DaemonProcess::Kill() {
  const pid_t pid = std::exchange(pid_, 0);
  if (pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
}

}  // namespace linalgd::test

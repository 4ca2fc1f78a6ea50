#include "core/cuda/jit/compiler.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "core/tensor/error.h"

namespace linalg::cuda::jit {
namespace {

// Of the processor, so that a busy machine does not make a compile fail.
constexpr rlimit kMostSeconds{30, 30};
constexpr std::chrono::milliseconds kPollInterval{4};
constexpr int kNiceness = 10;  // Calls come first.

absl::Status SystemError(int number, std::string_view what) {
  return Error(Reason::kInternal, "{}: {}", what, std::generic_category().message(number));
}

// Returns what the program writes. Its input and output are files in memory, so that neither side waits for the other.
absl::StatusOr<std::string> Run(std::string program, std::string argument, std::string_view input,
                                const std::stop_token& stop) {
  const int in = memfd_create("source", MFD_CLOEXEC);
  const int out = memfd_create("cubin", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup clean = [&] {
    posix_spawn_file_actions_destroy(&actions);
    for (const int file : {in, out}) close(file);
  };
  if (in < 0 || out < 0 || pwrite(in, input.data(), input.size(), 0) != std::ssize(input))
    return SystemError(errno, program);
  posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
  for (const int target : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, out, target);
  std::array<char*, 3> arguments = {program.data(), argument.empty() ? nullptr : argument.data(), nullptr};
  pid_t child = 0;
  if (const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
      error != 0) {
    return SystemError(error, program);
  }
  setpriority(PRIO_PROCESS, child, kNiceness);
  prlimit(child, RLIMIT_CPU, &kMostSeconds, nullptr);

  int status = -1;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (stop.stop_requested()) kill(child, SIGKILL);
    std::this_thread::sleep_for(kPollInterval);
  }
  std::string output(std::max<off_t>(lseek(out, 0, SEEK_END), 0), '\0');
  if (pread(out, output.data(), output.size(), 0) != std::ssize(output)) return SystemError(errno, program);
  if (status == 0) return output;
  if (!WIFEXITED(status)) return Error(Reason::kInternal, "{} was killed, or took too long", program);
  return Error(Reason::kInternal, "{:.1000}",
               output.substr(0, output.find_last_not_of(std::string_view("\n\0", 2)) + 1));
}

}  // namespace

absl::StatusOr<Compiler> Compiler::Open(const std::filesystem::path& program, int architecture) {
  Compiler compiler;
  compiler.program_ = program;
  compiler.architecture_ = std::to_string(architecture);
  LINALG_ASSIGN_OR_RETURN(compiler.identity_, Run(program, "", "", {}));
  compiler.identity_ += compiler.architecture_;
  return compiler;
}

absl::StatusOr<std::string> Compiler::Compile(const std::string& source, const std::stop_token& stop) const {
  return Run(program_, architecture_, source, stop);
}

}  // namespace linalg::cuda::jit

#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

namespace linalg {

// Owns a file descriptor, unless that is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Tells a socket from whatever gets its descriptor next. 0 unless it is an open socket.
inline ino_t SocketInode(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace linalg

#pragma once

#include <filesystem>

#include "tests/client/fixture.h"

namespace linalgd::test {

// Tests that start, and stop, daemons of their own.
class FaultsTest : public testing::Test {
 protected:
  FaultsTest() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
  }
  ~FaultsTest() override { std::filesystem::remove_all(folder_); }

  // Unlike a port, no other process can take this address while its daemon is down.
  std::string Socket(std::string_view name) const { return fmt::format("unix:{}/{}", folder_, name); }

  static std::vector<std::string> Flags() { return {"--device=cpu", "--threads=1", "--host-memory=256MiB"}; }
  static DaemonProcess Start(const std::string& listen = "127.0.0.1:0") { return DaemonProcess(Flags(), listen); }

  static inline const ClientOptions kSmallChunks{.chunk_bytes = 512};

 private:
  std::string folder_ = testing::TempDir() + "linalgd-XXXXXX";
};

}  // namespace linalgd::test

#include "tests/client/fixture.h"

#include <thread>

namespace linalgd::test {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

testing::AssertionResult Fails(const absl::Status& status, Reason reason, std::string_view part_of_text) {
  if (HasReason(status, reason) && std::string(status.message()).find(part_of_text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the status is " << status;
}

int64_t ResidentBytes(const Client& client) {
  int64_t bytes = 0;
  for (const ServerInfo& daemon : Must(client.GetServerInfo())) {
    for (const ServerInfo::MemoryShare& share : daemon.memory) {
      if (share.name.ends_with("resident")) bytes += share.used_bytes;
    }
  }
  return bytes;
}

testing::AssertionResult HoldsNothing(const Client& client) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (const int64_t bytes = ResidentBytes(client)) {
    if (std::chrono::steady_clock::now() > deadline) return testing::AssertionFailure() << bytes << " bytes are held";
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return testing::AssertionSuccess();
}

ClientTest::ClientTest() : client_(Must(Client::Connect(address()))), chunked_(WithChunksOf(1024)) {
  best_device_.device = Must(client_.GetServerInfo())[0].gpu ? Device::kGpu : Device::kCpu;
}

const std::string& ClientTest::address() {
  static const DaemonProcess kShared({"--host-memory=1GiB", "--device-memory=1GiB"});
  return kShared.address();
}

}  // namespace linalgd::test

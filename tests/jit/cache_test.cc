#include <gmock/gmock.h>

#include <fstream>
#include <latch>

#include "core/cuda/jit/cubin_folder.h"
#include "core/cuda/jit/kernel_cache.h"
#include "core/tensor/random_hex.h"

namespace linalg::cuda::jit {

struct Module {
  std::string source;
};

namespace {

namespace fs = std::filesystem;
using State = FusedKernel::State;

constexpr std::chrono::milliseconds kAtOnce{0};
constexpr std::chrono::minutes kPatiently{1};

// Its one thread builds nothing past the source "gate" until that is opened.
class Cache : public testing::Test {
 protected:
  std::shared_ptr<const Module> Build(const std::string& source, const std::stop_token& /*stop*/) {
    if (source == "gate") {
      reached.count_down();
      opened.wait();
    }
    built.push_back(source);
    return source == "broken" ? nullptr : std::make_shared<Module>(Module{source});
  }

  std::latch reached{1};
  std::latch opened{1};
  std::vector<std::string> built;
  KernelCache cache{std::bind_front(&Cache::Build, this), {.threads = 1, .kernels = 8, .waiting_per_caller = 3}};
};

TEST_F(Cache, BuildsASourceOnce) {
  for (const char* caller : {"ada", "bob"}) {
    EXPECT_EQ(cache.Find("a", caller, kPatiently).module->source, "a");
    EXPECT_EQ(cache.Find("broken", caller, kPatiently).state, State::kFailed);
  }
  EXPECT_THAT(built, testing::ElementsAre("a", "broken"));
}

TEST_F(Cache, CallersTakeTurnsAndHaveBoundedQueues) {
  EXPECT_EQ(cache.Find("gate", "ada", kAtOnce).state, State::kPending);
  reached.wait();
  for (const char* source : {"a1", "a2", "a3", "a4"})
    EXPECT_EQ(cache.Find(source, "ada", kAtOnce).state, State::kPending);
  cache.Find("b1", "bob", kAtOnce);
  opened.count_down();
  EXPECT_EQ(cache.Find("a3", "ada", kPatiently).state, State::kReady);
  EXPECT_THAT(built, testing::ElementsAre("gate", "a1", "b1", "a2", "a3"));
}

TEST_F(Cache, ForgetsTheKernelThatWasUsedLeastRecently) {
  const std::weak_ptr<const Module> favourite = cache.Find("favourite", "ada", kPatiently).module;
  for (int i = 0; i < 20; ++i) {
    cache.Find(std::to_string(i), "ada", kPatiently);
    cache.Find("favourite", "ada", kPatiently);
  }
  cache.Find("0", "ada", kPatiently);
  EXPECT_EQ(std::ranges::count(built, "0"), 2);
  EXPECT_FALSE(favourite.expired());
}

class Folder : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(path); }
  std::vector<fs::path> Files() const { return {fs::directory_iterator(path), fs::directory_iterator()}; }

  fs::path path = fs::temp_directory_path() / RandomHex();
};

TEST_F(Folder, OutlastsItsDaemon) {
  const std::string cubin("a\0b", 3);
  EXPECT_EQ(CubinFolder(path).Find("key"), std::nullopt);
  ASSERT_TRUE(CubinFolder(path).Add("key", cubin).ok());
  EXPECT_EQ(CubinFolder(path).Find("key"), cubin);
  EXPECT_EQ(CubinFolder(path).Find("other"), std::nullopt);
}

TEST_F(Folder, ADamagedOrMisplacedFileIsMissing) {
  const CubinFolder folder(path);
  ASSERT_TRUE(folder.Add("key", "cubin").ok());
  const fs::path file = Files().at(0);
  const std::vector<std::function<void()>> damages = {[&] { fs::resize_file(file, 0); },
                                                      [&] { fs::resize_file(file, fs::file_size(file) - 1); },
                                                      [&] { std::ofstream(file, std::ios::app) << 'x'; },
                                                      [&] {
                                                        fs::remove(file);
                                                        ASSERT_TRUE(folder.Add("other", "cubin").ok());
                                                        fs::rename(Files().at(0), file);
                                                      },
                                                      [&] { fs::remove_all(path); }};
  for (const auto& damage : damages) {
    damage();
    EXPECT_EQ(folder.Find("key"), std::nullopt);
    ASSERT_TRUE(folder.Add("key", "cubin").ok());
    EXPECT_EQ(folder.Find("key"), "cubin");
  }
}

TEST_F(Folder, IsBoundedAndLeavesOtherFiles) {
  const CubinFolder folder(path, /*most_bytes=*/5000);
  fs::create_directory(path);
  std::ofstream(path / "notes") << std::string(10'000, 'x');
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(folder.Add(std::to_string(i), std::string(1000, 'x')).ok());
  EXPECT_THAT(Files(), testing::AllOf(testing::SizeIs(5), testing::Contains(path / "notes")));
}

TEST_F(Folder, SaysWhyItCannotSave) {
  std::ofstream(path) << "a file";
  EXPECT_THAT(CubinFolder(path).Add("key", "cubin").ToString(), testing::HasSubstr("Not a directory"));
}

}  // namespace
}  // namespace linalg::cuda::jit

// core/graph by itself: liveness, memory layout and view folding.
#include <gmock/gmock.h>

#include <random>

#include "core/graph/arena.h"
#include "core/graph/fold_view.h"
#include "tests/core/array.h"

namespace linalg::test {
namespace {

using testing::ElementsAre;

TEST(DataflowTest, StepsAreNeededByOutputsAndByStepsThatCanFail) {
  const Dataflow dataflow{7, {{{0}, {1}}, {{1}, {2}}, {{2}, {3}}, {{0}, {4}}, {{4}, {5}, true}, {{5}, {6}}}, {1}};
  EXPECT_THAT(NeededSteps(dataflow), ElementsAre(true, false, false, true, true, false));
}

TEST(DataflowTest, BuffersLiveFromTheirWriterToTheirLastReader) {
  const Dataflow dataflow{6, {{{}, {2}}, {{0, 2}, {3, 4}}, {{2}, {5}}}, {4}};
  EXPECT_THAT(Lifetimes(dataflow), ElementsAre(Lifetime{0, 1}, std::nullopt, Lifetime{0, 2}, Lifetime{1, 1},
                                               Lifetime{1, 3}, Lifetime{2, 2}));
}

TEST(ArenaTest, ChainAlternatesBetweenTheArenaAndItsResult) {
  for (const size_t length : {6, 7}) {
    std::vector<LiveBuffer> chain(length);
    for (size_t i = 0; i < length; ++i) chain[i] = {100, {i, i + 1}};
    EXPECT_EQ(PeakBytes(chain), 200);
    EXPECT_EQ(PackBuffers(chain, 64).arena_bytes, 128 + 100);
    chain.back().is_separate = true;
    EXPECT_EQ(PackBuffers(chain, 64).arena_bytes, 100);
  }
}

TEST(ArenaTest, BuffersThatAreLiveTogetherNeverShareBytes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<LiveBuffer> buffers(random() % 40);
    std::vector<int64_t> capacities;
    for (LiveBuffer& buffer : buffers) {
      const size_t first = random() % 20;
      buffer = {static_cast<int64_t>(random() % 6 * 50), {first, first + random() % 5}, random() % 6 == 0};
      if (buffer.is_separate) capacities.push_back(buffer.bytes);
    }
    const BufferLayout layout = PackBuffers(buffers, 64);
    capacities.push_back(layout.arena_bytes);
    for (size_t i = 0, separate = 0; i < buffers.size(); ++i) {
      const Address a = layout.addresses[i];
      ASSERT_TRUE(!buffers[i].is_separate || a == Address{separate++});
      ASSERT_EQ(a.offset % 64, 0);
      ASSERT_LE(a.offset + buffers[i].bytes, capacities.at(a.allocation));
      for (size_t j = 0; j < i; ++j) {
        const Address b = layout.addresses[j];
        if (a.allocation != b.allocation || !buffers[i].lifetime.Overlaps(buffers[j].lifetime)) continue;
        ASSERT_GE(std::max(a.offset, b.offset), std::min(a.offset + buffers[i].bytes, b.offset + buffers[j].bytes));
      }
    }
  }
}

View Strided(const Dims& shape, const Dims& strides, int64_t offset = 0) {
  return {DType::kFloat64, shape, strides, offset};
}

TEST(FoldViewTest, OnlyAViewThatCrossesAGapNeedsACopy) {
  const View base = Strided({4, 6}, {1, 10}, 7);
  EXPECT_EQ(FoldView(Strided({6, 4}, {1, 6}), base), Strided({6, 4}, {10, 1}, 7));               // Transposed.
  EXPECT_EQ(FoldView(Strided({4, 2, 3}, {6, 3, 1}), base), Strided({4, 2, 3}, {1, 30, 10}, 7));  // Split.
  EXPECT_EQ(FoldView(Strided({9, 3}, {0, -2}, 11), base), Strided({9, 3}, {0, -20}, 58));  // Broadcast and flipped.
  EXPECT_EQ(FoldView(Strided({4}, {5}, 5), base), Strided({4}, {-9}, 57));                 // An antidiagonal.
  EXPECT_EQ(FoldView(Strided({24}, {1}), base), std::nullopt);
  EXPECT_EQ(FoldView(Strided({24}, {1}), Strided({4, 6}, {12, 2})), Strided({24}, {2}));
}

TEST(FoldViewTest, FoldedViewSelectsTheSameElements) {
  std::mt19937 random(1);
  const auto any_view = [&](int64_t offset) {
    View view = Strided(Dims(random() % 4), {}, offset);
    for (int64_t& size : view.shape) {
      size = 1 + random() % 4;
      view.strides.push_back(static_cast<int64_t>(random() % 13) - 6);
    }
    return view;
  };
  int folds = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const View base = any_view(100);
    const absl::StatusOr<View> view = CheckedView(any_view(random() % base.count()), base.count());
    const std::optional<View> folded = view.ok() ? FoldView(*view, base) : std::nullopt;
    if (!folded) continue;
    folds += view->count() > 1 ? 1 : 0;
    const std::vector<Dims> elements = Indices(base.shape);
    for (const Dims& index : Indices(view->shape)) {
      ASSERT_EQ(Position(*folded, index), Position(base, elements.at(Position(*view, index))));
    }
  }
  EXPECT_GT(folds, 100);
}

}  // namespace
}  // namespace linalg::test

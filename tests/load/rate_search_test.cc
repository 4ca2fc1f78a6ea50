#include "client/load/rate_search.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

namespace linalgd::load {
namespace {

struct Search {
  std::optional<double> found;
  std::vector<double> tried;
};

// From 10 to 1000, of a daemon that passes up to `capacity`.
Search SearchFor(double capacity) {
  Search search;
  search.found = HighestPassingRate(10, 1000, [&](double rate) {
    search.tried.push_back(rate);
    return rate <= capacity;
  });
  return search;
}

TEST(RateSearchTest, FindsEveryCapacityToWithinFivePercentInAFewTrials) {
  for (int capacity = 10; capacity < 1000; ++capacity) {
    const Search search = SearchFor(capacity);
    ASSERT_THAT(search.found, testing::Optional(testing::AllOf(testing::Le(capacity), testing::Ge(capacity / 1.05))));
    ASSERT_LE(search.tried.size(), 12) << capacity;
  }
}

TEST(RateSearchTest, StopsAtOnceIfTheCeilingPasses) {
  const Search search = SearchFor(5000);
  EXPECT_EQ(search.found, 1000);
  EXPECT_THAT(search.tried, testing::ElementsAre(1000));
}

TEST(RateSearchTest, GivesUpAtTheFloor) {
  const Search search = SearchFor(9);
  EXPECT_EQ(search.found, std::nullopt);
  EXPECT_EQ(search.tried.back(), 10);
}

}  // namespace
}  // namespace linalgd::load

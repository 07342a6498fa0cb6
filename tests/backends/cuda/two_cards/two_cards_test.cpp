// A context on the second card leaves the first alone.

#include <gtest/gtest.h>

#include <bregot/array.hpp>
#include <bregot/error.hpp>
#include <bregot/sinkhorn.hpp>

#include "stand_in.hpp"

namespace {

class SecondCard : public testing::Test {
 protected:
  void SetUp() override { cards = {}; }

  static void use_it() {
    const auto context = bregot::Context::cuda({.device = 1});
    const bregot::Array<float> array(context, std::vector<float>(8));
    EXPECT_EQ(array.to_vector().size(), 8U);
  }

  TwoCards& cards = two_cards();
};

TEST_F(SecondCard, DoesNotOpenTheFirst) {
  use_it();
  EXPECT_FALSE(cards.opened[0]);
  EXPECT_GT(cards.calls[1], 0);
  EXPECT_EQ(cards.retained[1], 0);
  EXPECT_EQ(cards.pools, (std::array{0, 1}));
  EXPECT_TRUE(cards.contexts.empty());
}

// So many points are iterated in step, with a flag in pinned memory.
TEST_F(SecondCard, ASolverOfCloudsIsDestroyedThere) {
  const bregot::Cost cost = bregot::squared_cost(std::vector<double>(9000));
  {
    const bregot::Sinkhorn<float> solver(bregot::Context::cuda({.device = 1}), cost);
  }
  EXPECT_FALSE(cards.opened[0]);
}

TEST_F(SecondCard, GetsEveryCallAndLeavesTheCallersCardCurrent) {
  cards.contexts = {0};
  use_it();
  EXPECT_EQ(cards.calls[0], 0);
  EXPECT_EQ(cards.contexts, std::vector{0});
}

TEST_F(SecondCard, WorksWhileTheFirstIsOccupied) {
  cards.occupied[0] = true;
  use_it();
  EXPECT_GT(cards.calls[1], 0);
  EXPECT_TRUE(cards.contexts.empty());
}

TEST_F(SecondCard, IsAnErrorIfItIsOccupied) {
  cards.occupied[1] = true;
  EXPECT_THROW(use_it(), bregot::BackendError);
  EXPECT_FALSE(cards.opened[0]);
}

}  // namespace

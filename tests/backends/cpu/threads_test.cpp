// The CPU's threads change the time and nothing else.

#include <algorithm>
#include <random>
#include <thread>

#include "tests/support/harness.hpp"

namespace {

using namespace bregot;

std::vector<float> noise(Index count) {
  std::mt19937 random(7);
  std::uniform_real_distribution<float> law(0, 1);
  std::vector<float> values(static_cast<std::size_t>(count));
  std::ranges::generate(values, [&] { return law(random); });
  return values;
}

// Long rows that threads share, many short ones that they split, and one of each at once.
constexpr std::array<std::pair<Index, Index>, 3> shapes{{{1, 100003}, {701, 130}, {13, 33000}}};

TEST(Threads, TheNormaliserGivesTheSameBits) {
  for (const auto& [rows, learners] : shapes) {
    const std::vector<float> scores = noise(rows * learners);
    for (const std::string& name : harness::few_divergences()) {
      const auto solve = [&](int threads) {
        std::vector<float> weights(scores.size());
        Normaliser<float>(Context::cpu({threads}), rows, learners, {Divergence::parse(name)})
            .solve(view(scores, {rows, learners}), view(weights, {rows, learners}));
        return weights;
      };
      for (const int threads : {2, 3}) EXPECT_EQ(solve(threads), solve(1)) << name << " " << rows;
    }
  }
}

TEST(Threads, RoundsGiveTheSameBits) {
  for (const auto& [batch, learners] : shapes) {
    const Layout table{3, batch, learners};
    const std::vector<float> awake = noise(table.size());
    std::vector<float> losses(awake.rbegin(), awake.rend());
    losses[static_cast<std::size_t>(batch * learners + learners - 9)] = NAN;
    for (const Rule& rule :
         {Rule(Leader{}), Rule(Mirror{euclidean(), 0.01, Correction::quadratic})}) {
      const auto run = [&](int threads) {
        Aggregator<float> mix(Context::cpu({threads}), learners, rule,
                              {.batch = batch, .on_bad_data = OnBadData::record});
        mix.replay({.values = view(losses, table), .awake = view(awake, table)});
        EXPECT_EQ(mix.statuses().at(0).learner, learners - 9);
        return std::tuple(mix.weights().to_vector(), mix.draw().to_vector(), mix.account().gap);
      };
      for (const int threads : {2, 3}) EXPECT_TRUE(run(threads) == run(1)) << batch;
    }
  }
}

TEST(Threads, TheCallersSubnormalsSurviveACall) {
  Aggregator<float> mix(Context::cpu(), 2);
  mix.update(std::vector<float>{0, 1});
  const volatile float tiny = 0x1p-126F;
  EXPECT_GT(tiny / 4, 0);
}

TEST(Threads, SeparateObjectsShareAContext) {
  const Context context = Context::cpu({2});
  const std::vector<float> losses = noise(400000);
  const auto run = [&] {
    Aggregator<float> mix(context, 40000);
    mix.replay(view(losses, {10, 40000}));
    return mix.weights().to_vector();
  };
  std::vector<float> other;
  std::thread thread([&] { other = run(); });
  const std::vector<float> own = run();
  thread.join();
  EXPECT_EQ(own, other);
}

}  // namespace

// Indices past 2^31.

#include <sys/mman.h>

#include <cmath>

#include "tests/support/harness.hpp"

namespace {

using namespace bregot;

/// Zeros that take memory only where they are written.
class Expanse {
 public:
  explicit Expanse(Index size)
      : bytes_(static_cast<std::size_t>(size) * sizeof(float)),
        memory_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
  Expanse(const Expanse&) = delete;
  Expanse& operator=(const Expanse&) = delete;
  ~Expanse() { munmap(memory_, bytes_); }

  /// Null if there is no such room.
  [[nodiscard]] float* data() const {
    return memory_ == MAP_FAILED ? nullptr : static_cast<float*>(memory_);
  }

 private:
  std::size_t bytes_;
  void* memory_;
};

TEST(Large, RoundsAndLearnersThatLieFarApart) {
  constexpr Index far = (Index{1} << 31) + 3;
  const Expanse table(3 * far + 1);
  if (table.data() == nullptr) GTEST_SKIP() << "no room for 24 GiB of addresses";
  const std::vector<float> losses{0.25F, 1, 0.75F, 0.5F};
  for (Index k = 0; k < 4; ++k) table.data()[k * far] = losses[k];
  for (const Rule& rule : {Rule(Leader{}), Rule(Boa{}), Rule(Mirror{})}) {
    Aggregator<float> near(Context::cpu(), 2, rule);
    Aggregator<float> apart(Context::cpu(), 2, rule);
    near.replay(view(losses, {2, 2}));
    apart.replay(View<const float>(table.data(), Layout::strided({2, 2}, {2 * far, far})));
    EXPECT_EQ(apart.weights().to_vector(), near.weights().to_vector());
    EXPECT_EQ(apart.learner_losses(), (std::vector{1.0, 1.5}));
  }
}

TEST(Large, AReplayOfMoreThanTwoBillionLosses) {
  if (!harness::full_run()) GTEST_SKIP() << "set BREGOT_FULL_TESTS";
  constexpr Index learners = 1 << 16;
  constexpr Index rounds = (1 << 15) + 1;
  const Expanse table(rounds * learners);
  ASSERT_NE(table.data(), nullptr);
  table.data()[rounds * learners - 1] = -1;
  Aggregator<float> mix(Context::cpu(), learners, Leader{.rate = 1});
  mix.replay(View<const float>(table.data(), {rounds, learners}));
  EXPECT_EQ(mix.account().best_learner, learners - 1);
  EXPECT_NEAR(mix.weights().to_vector().back() * learners, std::exp(1), 1e-3);
}

}  // namespace

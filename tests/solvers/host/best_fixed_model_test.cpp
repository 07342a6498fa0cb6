// The best fixed model, on tables whose least loss is known in closed form.

#include "bregot/best_fixed_model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/refusal.hpp"

namespace {

using bregot::BestFixedModel;
using bregot::BestFixedOptions;
using harness::refused;
using Numbers = std::vector<double>;

double least_loss(const Numbers& features, const Numbers& targets,
                  const BestFixedOptions& options = {}) {
  BestFixedModel model(std::ssize(features) / std::ssize(targets), options);
  model.add(features, targets);
  const bregot::BestLoss best = model.solve();
  EXPECT_TRUE(best.converged);
  return best.loss;
}

TEST(BestFixedModel, FindsTheLeastOfEachLoss) {
  const Numbers x = {0, 0, 0, 1, 1, 1};
  const Numbers y = {1, 2, 6, 0, 0, 3};
  const Numbers labels = {1, 1, -1, -1, -1, 1};
  EXPECT_NEAR(least_loss(x, y), 20, 1e-12);
  EXPECT_NEAR(least_loss(x, y, {.intercept = false}), 47, 1e-12);
  EXPECT_NEAR(least_loss({}, y), 26, 1e-12);
  EXPECT_NEAR(least_loss(x, y, {.loss = bregot::absolute_loss()}), 8, 1e-8);
  EXPECT_NEAR(least_loss(x, labels, {.loss = bregot::hinge_loss()}), 4, 1e-8);
  EXPECT_NEAR(least_loss(x, labels, {.loss = bregot::logistic_loss()}), 2 * std::log(6.75), 1e-8);
  EXPECT_NEAR(least_loss({0, 2, NAN}, {0, 2, 1}), 0, 1e-12);
  EXPECT_EQ(BestFixedModel(1).solve().loss, 0);
}

TEST(BestFixedModel, IgnoresUnitsAndDependentColumns) {
  Numbers features;
  Numbers targets;
  for (int t = 0; t < 3000; ++t) {
    const double a = t % 2;
    const double b = t / 2 % 2 == 0 ? 0 : 1;
    features.insert(features.end(), {1e-100 * a, 1e100 * b, 0, a - b, 7, a});
    targets.push_back(3 * a - b + (a == b ? 1 : -1));  // No line follows the last term.
  }
  EXPECT_NEAR(least_loss(features, targets), 3000, 1e-8);
  EXPECT_NEAR(least_loss(features, targets, {.loss = bregot::absolute_loss()}), 3000, 1e-6);
  EXPECT_NEAR(least_loss({0, 0}, {1, -2}, {.loss = bregot::absolute_loss(), .intercept = false}), 3,
              1e-9);
}

class CountedStorage final : public bregot::ScratchStorage {
 public:
  explicit CountedStorage(std::size_t& written) : written_(&written) {}
  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, &bytes_.at(offset));
    *written_ += bytes.size();
  }
  void read(std::size_t offset, std::span<std::byte> bytes) const override {
    std::copy_n(&bytes_.at(offset), bytes.size(), bytes.begin());
  }

 private:
  std::size_t* written_;
  std::vector<std::byte> bytes_ = std::vector<std::byte>(4096);
};

TEST(BestFixedModel, KeepsItsRowsInTheGivenStorage) {
  std::size_t written = 0;
  BestFixedModel model(1,
                       {.open_storage = [&] { return std::make_unique<CountedStorage>(written); }});
  model.add(Numbers{0, 0}, Numbers{1, 3});
  model.add(Numbers{1}, Numbers{9});
  EXPECT_EQ(written, sizeof(double) * 3 * 3);  // The feature, the intercept and the target.
  EXPECT_NEAR(model.solve().loss, 2, 1e-12);
}

TEST(BestFixedModel, RefusesBadArgumentsAndChangesNothing) {
  EXPECT_TRUE(refused([] { return BestFixedModel(-1); }, {"-1 features"}));
  EXPECT_TRUE(refused([] { return BestFixedModel(1, {.loss = bregot::log_loss()}); }, {"not log"}));
  BestFixedModel model(1, {.loss = bregot::hinge_loss()});
  model.add(Numbers{1, 1}, Numbers{1, -1});
  EXPECT_TRUE(refused([&] { model.add(Numbers{1, 1}, Numbers{1}); }, {"not 2"}));
  EXPECT_TRUE(refused([&] { model.add(Numbers{1, 1}, Numbers{1, 0}); }, {"row 3", "-1 or 1"}));
  EXPECT_TRUE(refused([&] { model.add(Numbers{HUGE_VAL}, Numbers{1}); }, {"row 2", "infinite"}));
  EXPECT_NEAR(model.solve().loss, 2, 1e-8);
  EXPECT_TRUE(refused([&] { return model.solve(); }, {"solved"}));
  EXPECT_TRUE(refused([&] { model.add(Numbers{1}, Numbers{1}); }, {"solved"}));
}

}  // namespace

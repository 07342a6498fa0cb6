// Any model, through draws and the caller's gradients.

#include <algorithm>
#include <numeric>

#include "tests/models/variational/fixture.hpp"

namespace variational {
namespace {

TEST_P(Variational, AModelStepsByItsSampledGradients) {
  constexpr Index size = 11;
  constexpr Index samples = 3;
  const Numbers centre = normal(size);
  in_precision([&]<class Real>(Real) {
    auto model =
        bregot::VariationalModel<Real>::batched(context(), size, every_rule(0.03125, 0.5),
                                                {.samples = samples, .seed = 4, .centre = centre});
    std::vector<slow::Posterior> wanted;
    wanted.reserve(updates.size());
    for (const Update update : updates) wanted.emplace_back(size, update, 0.5);
    for (int round = 0; round < 4; ++round) {
      const std::vector<Real> draws = model.draws().to_vector();
      std::vector<Real> gradients = draws;
      for (Real& theta : gradients) theta += std::sin(theta);
      model.update(bregot::view(gradients, {samples, 5, size}));
      for (Index b = 0; b < 5; ++b) {
        Vector by_mean(size);
        Vector by_sigma(size);
        for (Index i = 0; i < samples * size; ++i) {
          const Index k = i % size;
          const Index at = (i / size * 5 + b) * size + k;
          const Number shift = draws[at] - centre[k] - wanted[b].mean[k];
          by_mean[k] += Number{gradients[at]} / samples;
          if (b > 0) by_sigma[k] += gradients[at] * shift / wanted[b].sigma[k] / samples;
        }
        wanted[b].step(by_mean, by_sigma, {0.03125});
      }
    }
    for (Index b = 0; b < 5; ++b) {
      for (Index k = 0; k < size; ++k) wanted[b].mean[k] += centre[k];
      EXPECT_LT(relative_distance(model.posterior(b).mean, wanted[b].mean), tolerance()) << b;
      EXPECT_LT(relative_distance(model.posterior(b).stddev, wanted[b].sigma), tolerance()) << b;
    }
  });
}

TEST_P(Variational, DrawsAreNormalPairsThatDependOnTheirKeyAlone) {
  constexpr Index size = 1500;
  in_precision([&]<class Real>(Real) {
    const bregot::VariationalRule rule{.prior_scale = 2};
    bregot::VariationalModel<Real> both(context(), size, rule, {.batch = 2, .seed = 9});
    bregot::VariationalModel<Real> second(bregot::Context::cpu(), size, rule,
                                          {.seed = 9, .first_id = 1});
    const std::vector<Real> draws = both.draws().to_vector();
    const std::vector<Real> alone = second.draws().to_vector();
    Numbers moments(3);
    for (Index i = 0; i < 2 * size; ++i) {
      ASSERT_EQ(draws[i], -draws[2 * size + i]);
      moments[0] += draws[i] / (2 * size);
      moments[1] += std::pow(draws[i], 2) / (2 * size);
      moments[2] += std::pow(draws[i], 4) / (2 * size);
    }
    for (Index k = 0; k < size; ++k) ASSERT_NEAR(draws[size + k], alone[k], 64 * epsilon());
    EXPECT_NEAR(moments[0], 0, 0.15);
    EXPECT_NEAR(moments[1], 4, 0.4);
    EXPECT_NEAR(moments[2], 48, 12);
    EXPECT_EQ(both.draws().to_vector(), draws);
    const std::vector<Real> zeros(draws.size());
    both.update(bregot::view(zeros, {2, 2, size}));
    EXPECT_NE(both.draws().to_vector(), draws);
  });
}

TEST_P(Variational, AConcaveLossLeavesEveryVarianceFiniteAndPositive) {
  in_precision([&]<class Real>(Real) {
    auto model = bregot::VariationalModel<Real>::batched(
        context(), 3, every_rule(100), {.on_bad_data = bregot::OnBadData::record});
    for (int round = 0; round < (simulated() ? 20 : 1200); ++round) {
      std::vector<Real> gradients = model.draws().to_vector();
      for (Real& theta : gradients) theta = -theta;
      model.update(bregot::view(gradients, {2, 5, 3}));
    }
    for (Index b = 1; b < 5; ++b) {
      const bregot::Gaussian posterior = model.posterior(b);
      EXPECT_TRUE(std::isfinite(posterior.mean[0] + posterior.stddev[0])) << b;
      EXPECT_GT(posterior.stddev[0], 1) << b;
    }
  });
}

TEST_P(Variational, DefaultsSurviveNoisyGradients) {
  in_precision([&]<class Real>(Real) {
    auto model = bregot::VariationalModel<Real>::batched(context(), 20, every_rule({}));
    for (int round = 0; round < (simulated() ? 10 : 300); ++round) {
      std::vector<Real> gradients = model.draws().to_vector();
      for (auto row = gradients.begin(); row != gradients.end(); row += 20) {
        // Of (Σθ − 1)⁴, so that each coordinate's curvature is lost in the others' noise.
        const Real error = std::accumulate(row, row + 20, Real(-1));
        std::fill_n(row, 20, 4 * error * error * error);
      }
      model.update(bregot::view(gradients, {2, 5, 20}));
    }
    for (Index b = 0; b < 4; ++b) EXPECT_LE(std::ranges::max(model.posterior(b).stddev), 1) << b;
  });
}

TEST_P(Variational, ABadGradientSkipsItsProblemsRound) {
  in_precision([&]<class Real>(Real) {
    bregot::VariationalModel<Real> model(context(), 2, {Update::oga, 0.5},
                                         {.batch = 2, .samples = 1});
    const std::vector<Real> gradients{1, 1, 1, NAN};
    model.update(bregot::view(gradients, {1, 2, 2}));
    const std::vector<bregot::Status> statuses = model.statuses();
    ASSERT_EQ(statuses.size(), 1);
    EXPECT_EQ(statuses[0].message(),
              "round 0, problem 1, parameter 1 (counting from 0): the gradient nan is not finite");
    EXPECT_THROW(model.check(), bregot::DataError);
    EXPECT_EQ(model.posterior(0).mean, Numbers(2, -0.5));
    EXPECT_EQ(model.posterior(1).mean, Numbers(2));
    EXPECT_EQ(model.account(1).skipped_rounds, 1);
  });
}

}  // namespace
}  // namespace variational

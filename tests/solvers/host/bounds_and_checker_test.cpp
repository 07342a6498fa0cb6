#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "bregot/experimental/check.hpp"
#include "bregot/pac_bayes.hpp"
#include "tests/support/refusal.hpp"

namespace {

using bregot::gibbs_posterior;
using bregot::LossSample;
using bregot::occam_bound;
using bregot::occam_learner;
using bregot::pac_bayes_bound;
using harness::refused;
using Vector = std::vector<double>;

constexpr double inf = std::numeric_limits<double>::infinity();

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double divergence(const Vector& rho, const Vector& pi) {
  double sum = 0;
  for (std::size_t i = 0; i < rho.size(); ++i) {
    if (rho[i] > 0) sum += rho[i] * std::log(rho[i] / pi[i]);
  }
  return sum;
}

TEST(PacBayes, MatchesTheFormulas) {
  const Vector totals{30, 10, 11, 0};
  const Vector prior{0.6, 0.01, 0.39, 0};
  const LossSample sample{.total_losses = totals, .size = 100, .prior = prior, .delta = 0.1};
  EXPECT_NEAR(occam_bound(sample, 1), 0.1 + std::sqrt(std::log(1000) / 200), 1e-15);
  EXPECT_EQ(occam_bound(sample, 3), 1);
  EXPECT_EQ(occam_learner(sample), 2);  // Neither of those that lost less has the prior for it.

  const Vector rho{0.2, 0.3, 0.5, 0};
  const double r = dot(rho, totals) / 100;
  const double k = divergence(rho, prior);
  EXPECT_NEAR(pac_bayes_bound(sample, rho, 40), r + (k + std::log(10)) / 40 + 0.05, 1e-15);
  const double risk = pac_bayes_bound(sample, rho);
  EXPECT_GT(risk, r);
  EXPECT_NEAR(divergence({r, 1 - r}, {risk, 1 - risk}), (k + std::log(200)) / 100, 1e-14);
  // McAllester's form, with the square root, is never tighter.
  EXPECT_LT(risk, r + std::sqrt((k + std::log(10) + std::log(100) + 2) / 199));
  EXPECT_EQ(pac_bayes_bound(sample, Vector{1, 1, 1, 1}), 1);
  EXPECT_EQ(pac_bayes_bound(sample, Vector{1, 1, 1, 1}, 40), 1);

  const Vector gibbs = gibbs_posterior(sample, 40);
  EXPECT_NEAR(gibbs[1] / gibbs[2], std::exp(0.4) / 39, 1e-15);
  EXPECT_EQ(gibbs_posterior(sample, 1e300), (Vector{0, 1, 0, 0}));

  // No loss at all, and nothing but.
  EXPECT_NEAR(pac_bayes_bound({Vector{0}, 100}, Vector{1}), 1 - std::pow(400, -0.01), 1e-15);
  EXPECT_EQ(pac_bayes_bound({Vector{100}, 100}, Vector{1}), 1);
}

TEST(PacBayes, FollowsTheRangeOfTheLosses) {
  const Vector totals{120, 100, 300};
  const Vector moved{-520, -600, 200};  // 4 ℓ − 2
  const LossSample unit{.total_losses = totals, .size = 500};
  const LossSample wide{.total_losses = moved, .size = 500, .lowest_loss = -2, .highest_loss = 2};
  const Vector rho = gibbs_posterior(unit);
  EXPECT_NEAR(gibbs_posterior(wide)[0], rho[0], 1e-6);
  EXPECT_NEAR(gibbs_posterior(wide, 10)[0], gibbs_posterior(unit, 40)[0], 1e-14);
  EXPECT_NEAR(occam_bound(wide, 1), 4 * occam_bound(unit, 1) - 2, 1e-14);
  EXPECT_NEAR(pac_bayes_bound(wide, rho), 4 * pac_bayes_bound(unit, rho) - 2, 1e-14);
  EXPECT_NEAR(pac_bayes_bound(wide, rho, 10), 4 * pac_bayes_bound(unit, rho, 40) - 2, 1e-14);
}

TEST(PacBayes, TheGibbsPosteriorHasTheLeastBound) {
  // The second has two local minima in λ: a crowd that is good, and an unlikely one that is better.
  for (const auto& [totals, prior] : {std::pair{Vector{20, 24, 40}, Vector{1, 3, 2}},
                                      std::pair{Vector{0, 25, 27}, Vector{1e-15, 1, 1}},
                                      std::pair{Vector{0, 25, 27}, Vector{1e-19, 1, 1}}}) {
    const LossSample sample{.total_losses = totals, .size = 200, .prior = prior};
    for (const std::optional<double> lambda : {std::optional<double>{}, std::optional{50.0}}) {
      const double least = pac_bayes_bound(sample, gibbs_posterior(sample, lambda), lambda);
      for (int a = 0; a <= 40; ++a) {
        for (int b = 0; a + b <= 40; ++b) {
          const Vector rho{1.0 * a, 1.0 * b, 40.0 - a - b};
          ASSERT_LE(least, pac_bayes_bound(sample, rho, lambda) + 1e-10) << a << ' ' << b;
        }
      }
    }
  }
}

/// In how many of 1,000 samples each bound is below the true risk. The 50 learners all have the
/// risk 1/2 and independent losses, so whichever looks best was only lucky.
struct Failures {
  int occam = 0;
  int kl = 0;
  int fixed_lambda = 0;
  int printed = 0;  // Chee and Loustau's equation 2.
};

Failures count_failures(double lambda) {
  constexpr int p = 50;
  constexpr int m = 256;
  constexpr double delta = 0.05;
  const Vector prior(p, 1.0 / p);
  std::mt19937_64 random(2021);
  Failures failures;
  for (int trial = 0; trial < 1000; ++trial) {
    Vector totals(p);
    for (double& total : totals) {
      for (int word = 0; word < m / 64; ++word) total += std::popcount(random());
    }
    const LossSample sample{.total_losses = totals, .size = m, .delta = delta};
    const Vector rho = gibbs_posterior(sample, lambda);
    const double price = divergence(rho, prior) + std::log(m / delta) + 2;
    failures.occam += occam_bound(sample, occam_learner(sample)) < 0.5 ? 1 : 0;
    failures.kl += pac_bayes_bound(sample, gibbs_posterior(sample)) < 0.5 ? 1 : 0;
    failures.fixed_lambda += pac_bayes_bound(sample, rho, lambda) < 0.5 ? 1 : 0;
    failures.printed += dot(rho, totals) / m + price / lambda < 0.5 ? 1 : 0;
  }
  std::printf("lambda %g: occam %d, kl %d, fixed lambda %d, printed %d\n", lambda, failures.occam,
              failures.kl, failures.fixed_lambda, failures.printed);
  return failures;
}

TEST(PacBayes, TheBoundsHoldWhereThePrintedOneFails) {
  // Up to λ = √(8 m (log m + 2)) = 124, the printed bound is above the true one.
  for (const double lambda : {100, 256, 511}) {
    const Failures failures = count_failures(lambda);
    EXPECT_LE(failures.occam, 50);
    EXPECT_GT(failures.occam, 0);  // The experiment is sharp enough to catch a bound out.
    EXPECT_LE(failures.kl, 50);
    EXPECT_LE(failures.fixed_lambda, 50);
    if (lambda < 124) {
      EXPECT_LE(failures.printed, failures.fixed_lambda);
    } else {
      EXPECT_GT(failures.printed, 500);
    }
  }
}

TEST(PacBayes, RefusesBadArguments) {
  const Vector totals{1, 7};
  const auto says = [](const LossSample& sample, std::string_view words) {
    return refused([&] { return occam_learner(sample); }, {words});
  };
  EXPECT_TRUE(says({.size = 10}, "at least one learner"));
  EXPECT_TRUE(says({totals, 0}, "at least 1, not 0"));
  EXPECT_TRUE(says({totals, 5}, "learner 1 (counting from 0) is 1.4, outside the range [0, 1]"));
  EXPECT_TRUE(says({Vector{std::nan("")}, 5}, "is nan"));
  EXPECT_TRUE(says({totals, 10, Vector{1, -1}}, "prior of learner 1"));
  EXPECT_TRUE(says({.total_losses = totals, .size = 10, .delta = 1}, "delta"));
  EXPECT_TRUE(says({.total_losses = totals, .size = 10, .highest_loss = inf}, "[0, inf]"));
  const LossSample sample{totals, 10};
  EXPECT_TRUE(refused([&] { return occam_bound(sample, 2); }, {"no learner 2"}));
  EXPECT_TRUE(refused([&] { return pac_bayes_bound(sample, {}); }, {"posterior is empty"}));
  EXPECT_TRUE(refused([&] { return pac_bayes_bound(sample, Vector{1}); }, {"posterior has 1"}));
  EXPECT_TRUE(refused([&] { return pac_bayes_bound(sample, totals, 0); }, {"lambda", "not 0"}));
  EXPECT_TRUE(refused([&] { return gibbs_posterior(sample, inf); }, {"lambda", "not inf"}));
}

using bregot::experimental::check_generator;
using bregot::experimental::check_loss;
using bregot::experimental::CheckReport;
using Function = std::function<double(double)>;
using Function2 = std::function<double(double, double)>;

struct AnyGenerator {
  Function value, slope, curvature, inverse;
  double largest = 1e6;

  [[nodiscard]] CheckReport check() const { return check_generator(*this, {.largest = largest}); }
};

struct AnyLoss {
  Function2 value, slope;
  std::function<bool(double)> allows = [](double) { return true; };
};

struct Square {
  template <class Real>
  [[nodiscard]] Real value(Real x, Real y) const {
    return (x - y) * (x - y);
  }
  template <class Real>
  [[nodiscard]] Real slope(Real x, Real y) const {
    return 2 * (x - y);
  }
};

static_assert(bregot::experimental::LossFunction<Square>);
static_assert(!bregot::experimental::Generator<Square>);
static_assert(!bregot::experimental::LossFunction<AnyGenerator>);

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

AnyGenerator entropy() {
  return {x_log_x, [](double x) { return std::log(x) + 1; }, [](double x) { return 1 / x; },
          [](double y) { return std::exp(y - 1); }};
}

AnyGenerator tsallis(double q) {
  return {[=](double x) { return (std::pow(x, q) - x) / (q - 1); },
          [=](double x) { return (q * std::pow(x, q - 1) - 1) / (q - 1); },
          [=](double x) { return q * std::pow(x, q - 2); },
          [=](double y) { return std::pow((1 + (q - 1) * y) / q, 1 / (q - 1)); }};
}

AnyGenerator hypentropy(double b) {
  return {[=](double x) { return x * std::asinh(x / b) - std::hypot(x, b); },
          [=](double x) { return std::asinh(x / b); },
          [=](double x) { return 1 / std::hypot(x, b); },
          [=](double y) { return b * std::sinh(y); }};
}

std::vector<AnyGenerator> generators() {
  const AnyGenerator square{[](double x) { return x * x; }, [](double x) { return 2 * x; },
                            [](double) { return 2.0; }, [](double y) { return y / 2; }};
  const AnyGenerator burg{[](double x) { return -std::log(x); }, [](double x) { return -1 / x; },
                          [](double x) { return 1 / (x * x); }, [](double y) { return -1 / y; }};
  const AnyGenerator fermi_dirac{[](double x) { return x_log_x(x) + x_log_x(1 - x); },
                                 [](double x) { return std::log(x / (1 - x)); },
                                 [](double x) { return 1 / (x * (1 - x)); },
                                 [](double y) { return 1 / (1 + std::exp(-y)); }, 0.999};
  // Its value is a small difference of large terms, and its slope flattens.
  const AnyGenerator bose_einstein{[](double x) { return x_log_x(x) - x_log_x(1 + x); },
                                   [](double x) { return std::log(x / (1 + x)); },
                                   [](double x) { return 1 / (x * (1 + x)); },
                                   [](double y) { return 1 / std::expm1(-y); }};
  // Its curvature jumps at 1.
  const AnyGenerator spliced{[](double x) { return x < 1 ? x * x : 3 * x * x - 4 * x + 2; },
                             [](double x) { return x < 1 ? 2 * x : 6 * x - 4; },
                             [](double x) { return x < 1 ? 2.0 : 6.0; },
                             [](double y) { return y < 2 ? y / 2 : (y + 4) / 6; }};
  return {entropy(),     square,           burg,           fermi_dirac,  bose_einstein,
          spliced,       hypentropy(1e-3), hypentropy(10), tsallis(0.5), tsallis(0.99),
          tsallis(1.01), tsallis(1.5),     tsallis(4)};
}

AnyLoss huber(double width) {
  return {[=](double x, double y) {
            const double d = std::abs(x - y);
            return d < width ? d * d / 2 : width * (d - width / 2);
          },
          [=](double x, double y) { return std::clamp(x - y, -width, width); }};
}

AnyLoss pinball(double at_kink) {
  return {[](double x, double y) { return ((y < x ? 1 : 0) - 0.9) * (x - y); },
          [=](double x, double y) { return x == y ? at_kink : (y < x ? 1 : 0) - 0.9; }};
}

std::vector<AnyLoss> losses() {
  const auto sign = [](double y) { return std::abs(y) == 1; };
  const AnyLoss log_cosh{[](double x, double y) { return std::log(std::cosh(x - y)); },
                         [](double x, double y) { return std::tanh(x - y); }};
  const AnyLoss pseudo_huber{
      [](double x, double y) { return 900 * (std::hypot(1, (x - y) / 30) - 1); },
      [](double x, double y) { return (x - y) / std::hypot(1, (x - y) / 30); }};
  const AnyLoss hinge{[](double x, double y) { return std::max(1 - y * x, 0.0); },
                      [](double x, double y) { return y * x < 1 ? -y : 0; }, sign};
  const AnyLoss logistic{[](double x, double y) { return std::log(1 + std::exp(-y * x)); },
                         [](double x, double y) { return -y / (1 + std::exp(y * x)); }, sign};
  const AnyLoss percentage{[](double x, double y) { return std::abs((x - y) / y); },
                           [](double x, double y) { return (x < y ? -1 : 1) / std::abs(y); },
                           [](double y) { return y != 0; }};
  return {huber(1), huber(0.013), pinball(-0.9), pinball(0), pinball(0.1),
          log_cosh, pseudo_huber, hinge,         logistic,   percentage};
}

testing::AssertionResult names(const CheckReport& report, const std::string& function,
                               const std::string& words) {
  for (const auto& finding : report.findings) {
    if (finding.function == function && finding.problem.find(words) != std::string::npos &&
        !report) {
      return testing::AssertionSuccess();
    }
  }
  return testing::AssertionFailure() << "the report is: " << report.message();
}

Function times(double factor, const Function& f) {
  return [=](double x) { return factor * f(x); };
}

Function with_at_zero(double found, const Function& f) {
  return [=](double x) { return x == 0 ? found : f(x); };
}

TEST(Checker, PassesRightGeneratorsAndCatchesEachWrongMember) {
  int index = 0;
  for (const AnyGenerator& right : generators()) {
    SCOPED_TRACE(index++);
    EXPECT_EQ(right.check().message(), "");
    EXPECT_TRUE(right.check().ok());
    for (const double factor : {-1.0, 0.999, 2.0}) {
      AnyGenerator wrong = right;
      wrong.slope = times(factor, right.slope);
      EXPECT_TRUE(names(wrong.check(), "slope", "differences of value"));
      wrong = right;
      wrong.curvature = times(factor, right.curvature);
      EXPECT_TRUE(names(wrong.check(), "curvature", "differences of slope"));
      wrong = right;
      wrong.inverse = times(factor, right.inverse);
      EXPECT_TRUE(names(wrong.check(), "inverse", "does not undo"));
      EXPECT_EQ(wrong.check().findings.size(), 1);
    }
  }
}

TEST(Checker, CatchesWrongLimitsAtZero) {
  const auto with_value = [](AnyGenerator generator, double found) {
    generator.value = with_at_zero(found, generator.value);
    return generator.check();
  };
  const auto with_slope = [](AnyGenerator generator, double found) {
    generator.slope = with_at_zero(found, generator.slope);
    return generator.check();
  };
  EXPECT_EQ(with_value(entropy(), std::nan(""))
                .message()
                .find("value(0) is not the limit from above: found NaN"),
            0);
  EXPECT_TRUE(names(with_value(entropy(), inf), "value", "limit"));
  EXPECT_TRUE(names(with_value(hypentropy(10), 0), "value", "limit"));
  EXPECT_TRUE(names(with_slope(entropy(), -700), "slope", "limit"));
  EXPECT_TRUE(names(with_slope(tsallis(0.5), inf), "slope", "limit"));
  EXPECT_TRUE(names(with_slope(tsallis(1.5), -inf), "slope", "limit"));
  EXPECT_TRUE(names(with_slope(tsallis(1.1), -9.99), "slope", "limit"));
}

TEST(Checker, CatchesWhatIsNotConvexOrNotFinite) {
  const AnyGenerator line{[](double x) { return x; }, [](double) { return 1.0; },
                          [](double) { return 0.0; }, [](double y) { return y; }};
  EXPECT_TRUE(names(line.check(), "curvature", "not strictly convex"));
  AnyGenerator bounded = generators()[3];
  bounded.largest = 10;
  EXPECT_TRUE(names(bounded.check(), "slope", "not finite"));

  const AnyLoss cauchy{[](double x, double y) { return std::log1p((x - y) * (x - y)); },
                       [](double x, double y) { return 2 * (x - y) / (1 + (x - y) * (x - y)); }};
  EXPECT_TRUE(names(check_loss(cauchy), "slope", "not convex"));
  EXPECT_EQ(check_loss(cauchy).findings.size(), 1);  // Its derivative is right.
  for (const double outside : {-0.91, 0.11}) {
    EXPECT_TRUE(names(check_loss(pinball(outside)), "slope", "not convex"));
  }
  EXPECT_TRUE(names(check_loss(pinball(std::nan(""))), "slope", "not finite"));
}

TEST(Checker, PassesRightLossesAndCatchesWrongSlopes) {
  int index = 0;
  for (const AnyLoss& right : losses()) {
    SCOPED_TRACE(index++);
    EXPECT_EQ(check_loss(right).message(), "");
    AnyLoss wrong = right;
    wrong.slope = [&](double x, double y) { return 1.001 * right.slope(x, y); };
    EXPECT_TRUE(names(check_loss(wrong, {.targets = {1}}), "slope", "differences of value"));
  }
  // Wrong only in the tails.
  EXPECT_TRUE(names(check_loss(AnyLoss{huber(5).value, huber(6).slope}), "slope", "differences"));
  EXPECT_TRUE(check_loss(Square{}, {.lowest = -1e9, .highest = 1e9, .targets = {0, 3e8}}).ok());
  const AnyLoss log_loss{
      [](double x, double y) { return -y * std::log(x) - (1 - y) * std::log(1 - x); },
      [](double x, double y) { return (x - y) / (x * (1 - x)); },
      [](double y) { return y >= 0 && y <= 1; }};
  EXPECT_EQ(check_loss(log_loss, {.lowest = 1e-9, .highest = 1 - 1e-9}).message(), "");
}

TEST(Checker, AFindingNamesThePointAndBothValues) {
  const AnyLoss halved{[](double x, double y) { return Square{}.value(x, y); },
                       [](double x, double y) { return x - y; }};
  const CheckReport report = check_loss(halved, {.lowest = 2, .highest = 3, .targets = {0.5}});
  ASSERT_EQ(report.findings.size(), 1);
  const auto& finding = report.findings[0];
  EXPECT_EQ(finding.target, 0.5);
  EXPECT_EQ(finding.found, finding.x - 0.5);
  EXPECT_NEAR(finding.expected, 2 * finding.found, 0.05);
  EXPECT_EQ(report.message().find("slope(2"), 0);
  EXPECT_NE(report.message().find(", 0.5) disagrees with differences of value: found "),
            std::string::npos);
}

TEST(Checker, RefusesBadOptions) {
  EXPECT_TRUE(
      refused([] { return check_generator(entropy(), {.smallest = 0}); }, {"positive, not 0"}));
  EXPECT_TRUE(refused([] { return check_generator(entropy(), {.largest = inf}); }, {"inf]"}));
  EXPECT_TRUE(refused([] { return check_loss(Square{}, {.lowest = 200}); }, {"[200, 100]"}));
  EXPECT_TRUE(refused([] { return check_loss(Square{}, {.targets = {inf}}); }, {"target"}));
  EXPECT_TRUE(
      refused([] { return check_loss(Square{}, {.tolerance = {.relative = -1}}); }, {"not -1"}));
  EXPECT_TRUE(
      refused([] { return check_loss(losses().back(), {.targets = {0}}); }, {"allows none"}));
}

}  // namespace

// One suite for every back end and precision. Tests hold their data in double, already rounded to
// the precision under test, so that few of them need to be templates.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "bregot/bregot.hpp"
#include "tests/support/reference.hpp"

namespace harness {

using bregot::Index;
using Numbers = std::vector<double>;

struct Target {
  bregot::Device device;
  std::string forced;  ///< An instruction set or a GPU regime; empty for the library's choice.
  bool single;         ///< float rather than double.
};
void PrintTo(const Target& target, std::ostream* out);

/// Every divergence by name, and exponents on both sides of each special case.
const std::vector<std::string>& divergences();
/// One for each kind of ψ.
const std::vector<std::string>& few_divergences();

/// Why there is no CUDA device; empty if there is one.
const std::string& cuda_problem();
/// Whether the slow extras were asked for, by BREGOT_FULL_TESTS.
bool full_run();

/// A replay's input. `values` and `awake` are [rounds, batch, learners], `targets` [rounds, batch].
struct Rounds {
  Index rounds = 0;
  Index batch = 1;
  Index learners = 0;
  Numbers values{};
  Numbers targets{};
  Numbers awake{};
};

struct Outcome {
  Numbers weights;  ///< After the last round.
  Numbers played;
  Numbers mixture_losses;
  Numbers forecasts;
  std::vector<Index> draws;
  std::vector<bregot::Account> accounts;
  std::vector<Numbers> learner_losses;
  std::vector<bregot::Status> statuses;
};

struct Solved {
  Numbers weights;
  Numbers constants;
  std::vector<bregot::Status> statuses;
};

bregot::Rule rule_of(const reference::Setup& setup);
bregot::AggregatorOptions options_of(const reference::Setup& setup, Index batch);

/// Row `row` of a table that is `width` wide.
reference::Vector row_of(const Numbers& table, Index row, Index width);
/// The largest difference, or the sum of them; NaN if there is a NaN.
double max_distance(std::span<const double> x, const reference::Vector& y);
double max_distance(std::span<const double> x, std::span<const double> y);
double l1_distance(const reference::Vector& x, const reference::Vector& y);

class Suite : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;

  [[nodiscard]] const bregot::Context& context() const { return context_; }
  [[nodiscard]] static bool on_gpu() { return GetParam().device == bregot::Device::cuda; }
  /// Whether the device is a simulator, on which large cases take too long.
  [[nodiscard]] bool simulated() const;
  [[nodiscard]] static double epsilon();
  /// `x` in the precision under test.
  [[nodiscard]] static double rounded(double x);

  /// Calls `body(Real{})` for the precision under test.
  template <class Body>
  static auto in_precision(Body body) {
    return GetParam().single ? body(float{}) : body(double{});
  }

  // Seeded, so a failure repeats.
  Numbers normal(Index count, double deviation = 1, double mean = 0);
  Numbers uniform(Index count, double low = 0, double high = 1);
  Index integer(Index low, Index high);
  /// Losses in [0, 1].
  Rounds losses(Index rounds, Index batch, Index learners);
  /// Forecasts and targets that suit the loss.
  Rounds forecasts(Index rounds, Index batch, Index learners, const std::string& loss);
  /// Puts that share of the learners to sleep, with NaN for their values. `graded` adds partly
  /// awake ones.
  void add_sleepers(Rounds& data, double share, bool graded);

  // These record bad data rather than throw.
  [[nodiscard]] Solved normalise(const Numbers& scores, Index learners,
                                 bregot::NormaliserOptions options) const;
  [[nodiscard]] Outcome replay(const Rounds& data, const bregot::Rule& rule,
                               bregot::AggregatorOptions options = {}) const;
  /// The same through `weights`, `forecast`, `draw` and `update`. Has no `mixture_losses`.
  [[nodiscard]] Outcome round_by_round(const Rounds& data, const bregot::Rule& rule,
                                       bregot::AggregatorOptions options = {}) const;

  bregot::Context context_ = bregot::Context::cpu();
  std::mt19937_64 random_{20211};
};

std::vector<Target> targets();
std::string name_of(const testing::TestParamInfo<Target>& info);

}  // namespace harness

/// Runs a fixture derived from `harness::Suite` on every target.
#define BREGOT_ON_EVERY_TARGET(Fixture) \
  INSTANTIATE_TEST_SUITE_P(, Fixture, testing::ValuesIn(harness::targets()), harness::name_of)

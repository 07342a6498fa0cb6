#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "tests/models/variational/reference.hpp"
#include "tests/support/harness.hpp"

namespace variational {

using bregot::Update;
using harness::Index;
using harness::Numbers;
using reference::Number;
using reference::Vector;
using Rules = std::vector<bregot::VariationalRule>;
using Options = bregot::VariationalLinearOptions;
namespace slow = reference::variational;

inline constexpr std::array updates{Update::oga, Update::oga_el, Update::sva, Update::svb,
                                    Update::ngvi};
inline constexpr std::array loss_names{"square", "absolute", "hinge", "logistic"};

/// Rows that all problems share.
struct Data {
  Index features = 0;
  Numbers x{};
  Numbers y{};

  [[nodiscard]] Index rounds() const { return std::ssize(y); }
  [[nodiscard]] Vector row(Index round) const { return harness::row_of(x, round, features); }
};

struct Fit {
  std::vector<bregot::Gaussian> posteriors;
  std::vector<bregot::VariationalAccount> accounts;
  std::vector<bregot::Status> statuses;
  Numbers means;  ///< [T, B]
  Numbers variances;
};

/// All five rules with the same settings.
Rules every_rule(const bregot::Steps& steps, double prior_scale = 1);
/// With neither standardising nor an intercept.
Options raw(const std::string& loss);
/// The largest difference, over the largest entry of `wanted`.
double relative_distance(const Numbers& found, const Vector& wanted);
double relative_distance(const Numbers& found, const Numbers& wanted);

class Variational : public harness::Suite {
 protected:
  /// Normal features of that deviation, and targets that a linear model explains in part.
  Data data_for(const std::string& loss, Index rounds, Index features, double deviation = 1);
  /// Records bad data rather than throw. With `sparse_entries`, the zeros are left out.
  [[nodiscard]] Fit fit(const Data& data, const Rules& rules, Options options,
                        bool round_by_round = false) const;
  /// For results of a few dozen rounds.
  [[nodiscard]] static double tolerance() { return GetParam().single ? 1e-4 : 1e-9; }
  static void expect_alike(const Fit& found, const Fit& wanted, double within);
};

}  // namespace variational

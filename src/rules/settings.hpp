#pragma once

#include <optional>
#include <vector>

#include "bregot/aggregator.hpp"
#include "kernels/common/custom_maths.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

struct TransportSettings {
  TransportRuleKind kind;
  Cost cost;
  std::optional<double> alpha;
  std::optional<StepSolver> solver{};  ///< For the rules that take steps.
};

struct RidgeSettings {
  std::vector<double> penalties;
  bool relative = false;  ///< They are in units of the learners' usual loss.
  double forget = 0;
};

struct Settings;

struct MetaSettings {
  std::vector<Member> members;
  Member chair;
  bool confined = true;
  /// Where other jobs run the members: an equal share of them each, one for each of its rates.
  std::vector<Settings> groups;
  std::optional<RidgeSettings> ridge{};
};

/// A rule, resolved to what the rounds need.
struct Settings {
  Divergence divergence;
  Rate rate;
  bool mirror = false;
  bool corrected = false;
  std::optional<TransportSettings> transport{};
  bool forecasting = false;
  bool gradient = false;
  const CustomMaths* custom = nullptr;
  bool relative = false;  ///< As `RoundsJob::relative`.
  std::optional<MetaSettings> panel{};
};

/// The loss that the options give or imply.
std::optional<Loss> loss_of(const AggregatorOptions& options);

/// Throws unless the rule and the options make sense together, in this precision.
template <class Real>
Settings resolve(Index learners, const Rule& rule, const AggregatorOptions& options,
                 const CustomMaths* custom);

}  // namespace bregot::detail

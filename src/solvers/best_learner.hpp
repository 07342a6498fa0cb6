#pragma once

#include <functional>
#include <span>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// The learners' losses over some rounds, in which a sleeper was charged a stand-in's loss.
struct ChargedLosses {
  std::span<const double> totals;
  std::span<const Absence> absences;
  double rounds;
  double stand_in_total;  ///< Over all rounds.
};

/// The best of the learners that are `eligible`, judged by the rounds that each played. At least
/// one must be.
Index find_best_learner(const ChargedLosses& losses, const std::function<bool(Index)>& eligible);

}  // namespace bregot::detail

#pragma once

#include <cstddef>
#include <vector>

#include "bregot/view.hpp"

namespace bregot::command {

/// What is to be recorded of each row.
struct Wanted {
  bool losses = false;
  bool forecasts = false;
  bool draws = false;
  bool weights = false;
};

/// What the rows of a block played, in the table's order. A series has a *variant* for each budget
/// or level, or else one. What was not wanted is empty.
template <Precision Real>
struct Played {
  std::vector<Real> losses;     ///< [rows, variants]
  std::vector<Real> forecasts;  ///< [rows, variants]
  std::vector<Index> draws;     ///< [rows, variants]
  std::vector<Real> weights;    ///< [rows, variants, learners]

  /// `plays` is rows times variants.
  void resize(const Wanted& wanted, std::size_t plays, std::size_t learners) {
    losses.resize(wanted.losses ? plays : 0);
    forecasts.resize(wanted.forecasts ? plays : 0);
    draws.resize(wanted.draws ? plays : 0);
    weights.resize(wanted.weights ? plays * learners : 0);
  }
};

}  // namespace bregot::command

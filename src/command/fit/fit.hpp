#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bregot/best_fixed_model.hpp"
#include "bregot/variational.hpp"
#include "fit/column_totals.hpp"
#include "fit/labels.hpp"
#include "fit/settings.hpp"
#include "fit/trace.hpp"

namespace bregot::command {

/// How one rule fared.
struct FitRun {
  Update update = Update::ngvi;
  VariationalAccount account;
  std::size_t mistakes = 0;  ///< The rounds whose forecast did not have the label's sign.
  Gaussian posterior;

  /// Whether its deviations are printed.
  [[nodiscard]] bool shows_deviations() const {
    return has_deviations(update) && posterior.has_intervals;
  }

  /// The library's checkpoint has the rest.
  void visit_state(detail::ListVisitor& lists) { lists("mistakes", mistakes); }
};

/// What one pass over a table of features found.
struct FitOutcome {
  std::string machine;  ///< The back end, described for people.
  std::string target;
  std::vector<std::string> names;
  std::vector<ColumnTotals> features;
  std::vector<WordPair> pairs;  ///< The features that are words.
  std::size_t rounds = 0;
  std::size_t rows_without_target = 0;
  Classes classes;
  std::optional<BestLoss> best;
  std::vector<FitRun> runs;  ///< One for each rule, in the order given.

  /// Nothing unless the best loss is known.
  [[nodiscard]] std::optional<double> regret(const FitRun& run) const;
  [[nodiscard]] std::size_t missing_cells() const;
  [[nodiscard]] std::vector<std::string> constant_features() const;
};

/// Streams the table through the rules, writing each round to `outputs`, and then looks back. It
/// goes on from `state`, if there is one, and leaves that ready to be saved.
FitOutcome run(const FitSettings& settings, Outputs& outputs, StateFile* state);

}  // namespace bregot::command

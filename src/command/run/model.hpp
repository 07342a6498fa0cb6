// What the settings come to once the learners are known.
#pragma once

#include <cstddef>
#include <optional>

#include "run/levels.hpp"
#include "run/settings.hpp"

namespace bregot::command {

struct Model {
  Rule rule;
  AggregatorOptions options;    ///< For one series.
  std::optional<double> alpha;  ///< The one in use, where there is a cost and it is not tuned.

  /// The problems of one series: one for each budget or level, or else one.
  [[nodiscard]] std::size_t variants() const { return static_cast<std::size_t>(options.batch); }
};

/// Reads the files of --learners and --cost-matrix.
Model make_model(const RunSettings& settings, const LearnerColumns& columns);

}  // namespace bregot::command

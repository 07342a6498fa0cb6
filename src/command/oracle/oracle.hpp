// `bregot oracle`: the best in hindsight on a table, which is held in memory.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bregot/oracle.hpp"
#include "oracle/settings.hpp"
#include "output/output_file.hpp"

namespace bregot::command {

struct OracleOutcome {
  std::vector<std::string> learners;
  Oracle oracle;
  std::size_t rounds = 0;
  std::size_t idle_rounds = 0;  ///< Of those, with nobody awake.
  std::size_t rows_without_target = 0;
  bool has_sleepers = false;

  [[nodiscard]] const std::string& name(Index learner) const {
    return learners.at(static_cast<std::size_t>(learner));
  }
  [[nodiscard]] double best_loss() const {
    return oracle.learner_losses.at(static_cast<std::size_t>(oracle.best_learner));
  }
};

OracleOutcome run(const OracleSettings& settings, Outputs& outputs);

std::string summary(const OracleSettings& settings, const OracleOutcome& outcome);

}  // namespace bregot::command

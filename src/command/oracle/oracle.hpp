// `bregot oracle`: the best in hindsight on a table, which is held in memory.
#pragma once

#include <cstddef>
#include <optional>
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

/// The CSV file of --trace, which may be absent.
class OracleTrace {
 public:
  /// Opens the file, after making sure that it is not the table.
  explicit OracleTrace(const OracleSettings& settings);

  [[nodiscard]] bool uses_standard_output() const { return file_ && file_->is_standard_output(); }
  /// `lines` has each round's place in the table.
  void write(const OracleOutcome& outcome, const std::vector<std::size_t>& lines);
  void close() {
    if (file_) file_->close();
  }
  void commit() {
    if (file_) file_->commit();
  }

 private:
  std::optional<OutputFile> file_;
};

OracleOutcome run(const OracleSettings& settings, OracleTrace& trace);

std::string summary(const OracleSettings& settings, const OracleOutcome& outcome);

}  // namespace bregot::command

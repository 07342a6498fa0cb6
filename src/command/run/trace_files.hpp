#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "output/output_file.hpp"
#include "run/model.hpp"
#include "run/played.hpp"
#include "run/rounds.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// The CSV files of --trace and --weights, either or both of which may be absent. A row of the
/// table has one row for each budget, and among the weights one for each level.
class TraceFiles {
 public:
  /// Opens the files, after making sure that they are no input and not each other. `settings` must
  /// outlast it.
  explicit TraceFiles(const RunSettings& settings);

  [[nodiscard]] bool uses_standard_output() const;

  /// Writes the headers, and returns what the rows need. Both arguments must outlast the calls of
  /// `write`.
  Wanted start(const RoundReader& reader, const Model& model);
  template <Precision Real>
  void write(const Block<Real>& block, const Played<Real>& played);

  void close();
  void commit();

 private:
  template <Precision Real>
  void append_play(const Played<Real>& played, std::size_t play);

  const RunSettings* settings_;
  const LearnerColumns* learners_ = nullptr;
  const Model* model_ = nullptr;
  std::optional<OutputFile> trace_;
  std::optional<OutputFile> weights_;
  std::vector<std::size_t> order_;  // Of the learners in the table.
  std::string text_;
};

}  // namespace bregot::command

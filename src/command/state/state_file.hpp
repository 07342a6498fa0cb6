// The file of --state: the library's checkpoint, with what the command must remember in its lists.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bregot/series_batch.hpp"
#include "bregot/state_lock.hpp"
#include "options/common_settings.hpp"
#include "src/core/checkpoint/list_visitor.hpp"
#include "state/key_columns.hpp"
#include "state/options.hpp"
#include "state/version_1.hpp"
#include "table/columns.hpp"

namespace bregot::command {

/// A run calls these in the order in which they stand. Only `save` touches the file.
class StateFile {
 public:
  using Visit = std::function<void(detail::ListVisitor&)>;

  /// Takes the lock, and loads the file if there is one. `command` is "run" or "fit".
  StateFile(std::string path, std::string command);

  [[nodiscard]] bool resumed() const { return saved_.has_value(); }

  template <class Given>
  void recall_options(Given& given) {
    if (!given.precision) given.precision = saved_ && saved_->single_precision() ? "f32" : "f64";
    recall(given, options_, resumed() && !foreign_, path_);
    gives_model_ = resumed() && !describes_model(flags_of(given));
  }
  /// The stored rule and options of `run`, if no flag says anything about them.
  [[nodiscard]] std::optional<SeriesSettings> model() const;

  /// `assign_columns`, but a resumed state has its own inputs, in its own order, so that it rounds
  /// and draws as before, and leaves out what it left out. Learners may also be new or absent.
  /// `group` is a column to pass over.
  Columns assign(const Table& table, const std::optional<std::string>& target,
                 std::vector<std::string> ignored, Subject subject,
                 std::optional<std::size_t> group);
  /// Those that a resumed state of `run` was saved with.
  [[nodiscard]] const std::vector<std::string>& learners() const { return learners_; }
  /// Likewise, its option `calibrate`.
  [[nodiscard]] std::optional<bool> calibrate() const { return calibrate_; }
  /// Replaces the checkpoint of a resumed state with what `changed` makes of it.
  void change(const std::function<Checkpoint(const Checkpoint&)>& changed);
  [[nodiscard]] KeyNames& key_names() { return key_names_; }
  /// The log that it has, or a new one.
  RowLog open_log(const TableForm& form);
  /// Null unless it was migrated.
  [[nodiscard]] const Version1Rounds* version_1() const {
    return version_1_ ? &*version_1_ : nullptr;
  }
  /// The names of the columns of learners or features in its first table.
  [[nodiscard]] const std::vector<std::string>& first_inputs() const { return inputs_; }
  void forget_version_1() { version_1_.reset(); }

  /// If this is resumed, gives a new model the checkpoint's state.
  template <class Model>
  void restore(Model& model) const try {
    if (saved_) model.restore(*saved_);
  } catch (const Error& error) {
    refuse(error);
  }
  /// If this is resumed, reads what `keep` wrote.
  void recall_own(const Visit& visit);
  /// Whether it holds the history of `fit`'s report.
  [[nodiscard]] bool charted() const { return saved_ && saved_->notes.contains("fit.history"); }

  /// Takes what `save` will write, and adds the log and whatever `visit` names.
  void keep(Checkpoint checkpoint, RowLog& log, const Visit& visit = {});
  /// Atomic and synced. False if nothing was kept, so that the file stays as it is.
  [[nodiscard]] bool save() const;

 private:
  void visit_state(detail::ListVisitor& lists);
  std::vector<std::string> known_inputs(const Table& table);
  [[noreturn]] void refuse(const Error& error) const;

  std::string path_;
  std::string command_;
  StateLock lock_;
  std::optional<Checkpoint> saved_, kept_;
  bool foreign_ = false;  // A program saved it, so it has no options or columns of the command.
  bool gives_model_ = false;

  KeptOptions options_;
  std::vector<std::string> inputs_, carried_, ignored_;  // The first table's columns.
  std::vector<std::string> learners_;
  std::optional<bool> calibrate_;
  KeyNames key_names_;
  std::optional<Version1Rounds> version_1_;
};

}  // namespace bregot::command

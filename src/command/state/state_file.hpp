// The file of --state: the library's checkpoints, and what the command must remember beside them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bregot/checkpoint.hpp"
#include "options/common_settings.hpp"
#include "state/archive.hpp"
#include "state/lock.hpp"
#include "state/options.hpp"
#include "state/repeats.hpp"
#include "state/seen_rows.hpp"
#include "system/spool.hpp"
#include "table/columns.hpp"

namespace bregot::command {

/// A run calls these in the order in which they stand. Only `save` touches the file.
class StateFile {
 public:
  /// Takes the lock, and loads the file if there is one. `command` is "run" or "fit".
  StateFile(std::string path, std::string command);

  [[nodiscard]] bool resumed() const { return resumed_; }

  template <class Given>
  void recall_options(Given& given) {
    recall(given, options_, resumed_, path_);
  }
  /// If the table must be read twice and is a stream, puts a copy in its place.
  void prepare(CommonSettings& settings);

  /// `assign_columns`, but a resumed state has its own inputs, in its own order, so that it rounds
  /// and draws as before, and leaves out what it left out. `group` is a column to pass over.
  Columns assign(const Table& table, const std::optional<std::string>& target,
                 std::vector<std::string> ignored, Subject subject,
                 std::optional<std::size_t> group);
  /// Also starts to take signals as the table's end.
  Repeats watch(const Table& table, const CommonSettings& settings, RowShape shape);

  /// What `keep_own` was given, if this is resumed.
  template <class... Values>
  void recall_own(Values&... values) const {
    if (resumed_) decode(own_, values...);
  }
  /// Gives a new aggregator or model the state of the one in this place, if there was one.
  template <class Model>
  void restore(std::size_t place, Model& model) const {
    if (place >= checkpoints_.size()) return;
    try {
      model.restore(checkpoints_[place]);
    } catch (const Error& error) {
      refuse_settings(error);
    }
  }
  /// The saved history of --report; empty without one.
  [[nodiscard]] const std::string& report() const { return report_; }

  template <class... Values>
  void keep_own(Values&... values) {
    Archive archive;
    archive(values...);
    own_ = archive.written();
  }
  void keep_checkpoints(std::vector<Checkpoint> checkpoints) {
    checkpoints_ = std::move(checkpoints);
  }
  void keep_report(std::string history) { report_ = std::move(history); }
  /// Atomic and synced.
  void save();

  /// The members that the notes hold.
  void keep(Archive& archive);

 private:
  template <class... Values>
  void decode(std::string_view bytes, Values&... values) const {
    try {
      Archive archive(bytes);
      archive(values...);
    } catch (const Archive::Damaged& error) {
      throw InputError("cannot resume from {}: {}", path_, error.what());
    }
  }
  /// The file is the first checkpoint, whose notes hold the others and the command's own.
  [[nodiscard]] std::string key(const std::string& name) const { return command_ + '.' + name; }
  void load();
  [[noreturn]] void refuse_settings(const Error& error) const;

  std::string path_;
  std::string command_;
  StateLock lock_;
  bool resumed_ = false;
  std::optional<Spool> copy_;  // Of a table that is a stream.
  std::optional<TableFile> again_;

  KeptOptions options_;
  std::vector<std::string> inputs_, carried_, ignored_;  // The first table's columns.
  SeenRows seen_;
  std::string own_;
  std::string report_;
  std::vector<Checkpoint> checkpoints_;
};

}  // namespace bregot::command

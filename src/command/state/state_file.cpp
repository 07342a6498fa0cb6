#include "state/state_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <system_error>
#include <unordered_set>
#include <utility>

#include "bregot/migration.hpp"
#include "state/other_kinds.hpp"
#include "system/tidy_replacement.hpp"
#include "table/matching.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

std::string ordinary_file(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  if (path.empty() || path == "-" || (exists(status) && !is_regular_file(status))) {
    throw InputError("--state needs the name of an ordinary file, not {}", quote(path));
  }
  return path;
}

std::vector<std::string> names_of(const Table& table, std::span<const std::size_t> columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::size_t column : columns) names.push_back(table.names()[column]);
  return names;
}

/// A learner that the table lacks may sleep, but not one that an option leaves out for good.
void check_absent(const Table& table, std::span<const std::string> absent, Subject subject,
                  const std::string& state) {
  const auto places = match_names(absent, table.names());
  std::vector<std::string> left_out;
  for (std::size_t i = 0; i < absent.size(); ++i) {
    if (places[i]) left_out.push_back(absent[i]);
  }
  const bool may_sleep = subject == Subject::learner;
  const std::string_view remedy =
      may_sleep
          ? "A state cannot drop a learner: take its column out of the table to let it sleep, "
            "or start a new state"
          : "A state cannot drop a feature: keep its column, with empty cells to count as its "
            "mean, or start a new state";
  if (left_out.empty()) {
    if (may_sleep) return;
    throw InputError("{} lacks {} of {}: {}. {}", table.source(),
                     counted(absent.size(), noun(subject)), state, quote_all(absent), remedy);
  }
  throw InputError("--ignore or --columns leaves out {} of {}: {}. {}",
                   counted(left_out.size(), noun(subject)), state, quote_all(left_out), remedy);
}

[[noreturn]] void refuse_new(const Table& table, std::span<const std::string> names,
                             Subject subject, const std::string& state) {
  throw InputError(
      "{} has {} that {} does not: {}. A state cannot gain a {}: give --ignore {} once to leave "
      "it out for good, or start a new state on all rows so far",
      table.source(), counted(names.size(), "column"), state, quote_all(names), noun(subject),
      names.size() == 1 ? quote(names.front()) : "NAME");
}

/// The table's columns for the state's `inputs`, and then those of new learners. Any other that
/// `found` has must be one that the state `carried`.
void match_inputs(const Table& table, std::span<const std::string> inputs,
                  std::span<const std::string> carried, const std::string& state, Columns& found) {
  // A short table can make an input look like a row number, and the other way round.
  std::vector<std::size_t> offered = found.inputs;
  offered.insert(offered.end(), found.carried.begin(), found.carried.end());
  const auto places = match_names(inputs, names_of(table, offered));
  std::vector<std::size_t> matched;
  std::vector<std::string> absent;
  std::vector<bool> taken(table.names().size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (const std::optional<std::size_t> place = places[input]) {
      taken[matched.emplace_back(offered[*place])] = true;
    } else {
      absent.push_back(inputs[input]);
    }
  }
  if (!absent.empty()) check_absent(table, absent, found.subject, state);
  std::vector<std::string> strangers;
  for (const std::size_t column : found.inputs) {
    if (taken[column]) continue;
    const std::string& name = table.names()[column];
    const bool is_new = std::ranges::count(carried, name) == 0;
    if (is_new && found.subject == Subject::learner) {
      matched.push_back(column);
      continue;
    }
    if (is_new) {
      strangers.push_back(name);
    } else {
      note(
          "{}: {} holds numbers, but {} took it for labels and leaves it out; a new state would "
          "not",
          table.source(), quote(name), state);
    }
    found.carried.push_back(column);
  }
  if (!strangers.empty()) refuse_new(table, strangers, found.subject, state);
  const auto is_taken = [&](std::size_t column) { return taken[column]; };
  std::erase_if(found.carried, is_taken);
  std::erase_if(found.labels, is_taken);
  std::ranges::sort(found.carried);
  found.inputs = std::move(matched);
}

/// For a state that knows only its learners: each one's columns of quantiles, or else its name.
std::vector<std::string> columns_of(const SeriesSettings& model, const Table& table) {
  std::map<std::string, std::vector<std::string>> quantiles;
  for (const std::string& name : table.names()) {
    const std::string_view learner = trim(std::string_view(name).substr(0, name.rfind('@')));
    if (!model.options.levels.empty()) quantiles[std::string(learner)].push_back(name);
  }
  std::vector<std::string> columns;
  for (const std::string& learner : model.learners) {
    const std::vector<std::string>& own = quantiles.try_emplace(learner, 1, learner).first->second;
    columns.insert(columns.end(), own.begin(), own.end());
  }
  return columns;
}

}  // namespace

StateFile::StateFile(std::string path, std::string command)
    : path_(std::move(path)),
      command_(std::move(command)),
      lock_(ordinary_file(path_), [&] { note("waiting for another run on {} to end", path_); }) {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0 && errno == ENOENT) return;
  try {
    saved_ = migrate(Checkpoint::load(path_));
  } catch (const CheckpointError& error) {
    throw InputError("--state: {}", error.what());
  }
  refuse_router(*saved_, path_);
  foreign_ = !saved_->notes.contains(command_ + ".notes");
  if (!foreign_) {
    if (saved_->lists.contains(command_ + ".seen.all.rounds")) version_1_.emplace();
    recall_own([&](detail::ListVisitor& lists) {
      visit_state(lists);
      if (saved_->lists.contains(command_ + ".keys.time")) lists("keys", key_names_);
    });
  } else if (command_ != "run" || saved_->kind() != Checkpoint::Kind::series) {
    throw InputError(
        "{} was not saved by bregot {}{}", path_, command_,
        saved_->notes.empty() ? "" : "; bregot run and bregot fit each need their own");
  }
}

void StateFile::visit_state(detail::ListVisitor& lists) {
  lists("options", options_, "name", "value");
  lists("inputs", inputs_);
  lists("carried", carried_);
  lists("ignored", ignored_);
  if (version_1_) lists("seen", *version_1_);
}

void StateFile::recall_own(const Visit& visit) try {
  if (!saved_) return;
  detail::ListVisitor lists(*saved_, command_, true);
  visit(lists);
} catch (const CheckpointError& error) {
  refuse(error);
}

std::optional<SeriesSettings> StateFile::model() const try {
  return saved_ && gives_model_ ? std::optional(series_settings(*saved_)) : std::nullopt;
} catch (const Error& error) {
  refuse(error);
}

void StateFile::keep(Checkpoint checkpoint, RowLog& log, const Visit& visit) {
  std::erase_if(checkpoint.lists,
                [&](const auto& list) { return list.first.starts_with(command_ + '.'); });
  detail::ListVisitor lists(checkpoint, command_, false);
  visit_state(lists);
  lists("keys", key_names_);
  if (visit) visit(lists);
  log.save(checkpoint, command_ + ".log");
  checkpoint.notes[command_ + ".notes"] = command_state_format;
  kept_ = std::move(checkpoint);
}

bool StateFile::save() const {
  if (!kept_) return false;
  TidyReplacement file(path_, detail::Contents::checkpoint, TidyReplacement::Writers::locked);
  file.write(kept_->to_bytes());
  file.sync();
  file.commit();
  return true;
}

/// `inputs_`, and then the columns of the state's other learners.
std::vector<std::string> StateFile::known_inputs(const Table& table) try {
  std::vector<std::string> known = inputs_;
  if (!saved_ || command_ != "run") return known;
  const SeriesSettings model = series_settings(*saved_);
  learners_ = model.learners;
  calibrate_ = model.options.calibrate;
  const std::vector<std::string> all = columns_of(model, table);
  const auto places = match_names(all, inputs_);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (!places[k]) known.push_back(all[k]);
  }
  return known;
} catch (const Error& error) {
  refuse(error);
}

void StateFile::change(const std::function<Checkpoint(const Checkpoint&)>& changed) try {
  if (saved_) saved_ = changed(*saved_);
} catch (const Error& error) {
  refuse(error);
}

Columns StateFile::assign(const Table& table, const std::optional<std::string>& target,
                          std::vector<std::string> ignored, Subject subject,
                          std::optional<std::size_t> group) {
  const std::unordered_set<std::string_view> left_out(ignored_.begin(), ignored_.end());
  const std::vector<std::string>& names = table.names();
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (!table.unnamed(column) && left_out.contains(names[column]))
      ignored.push_back(names[column]);
  }
  const std::vector<std::string> known = known_inputs(table);
  Columns columns = assign_columns(table, target, ignored, subject, {group, known, carried_});
  if (saved_) match_inputs(table, known, carried_, path_, columns);
  if (!saved_ || foreign_) {
    inputs_ = names_of(table, columns.inputs);
    carried_ = names_of(table, columns.carried);
  }
  std::vector<bool> used(names.size());
  for (const auto* list : {&columns.inputs, &columns.carried}) {
    for (const std::size_t column : *list) used[column] = true;
  }
  std::vector<std::string> fresh;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (used[column] || column == columns.target || column == group) continue;
    if (!table.unnamed(column) && !left_out.contains(names[column])) fresh.push_back(names[column]);
  }
  ignored_.insert(ignored_.end(), fresh.begin(), fresh.end());
  return columns;
}

RowLog StateFile::open_log(const TableForm& form) try {
  return saved_ ? RowLog(form, *saved_, command_ + ".log") : RowLog(form);
} catch (const CheckpointError& error) {
  refuse(error);
}

void StateFile::refuse(const Error& error) const {
  throw InputError("cannot resume from {}: {}. {}", path_, error.what(),
                   foreign_ ? "Without flags for the rule, its options come from the state"
                            : "It was started with " + spelled(options_));
}

}  // namespace bregot::command

#include "run/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "state/stop.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

std::optional<std::size_t> group_column(const Table& table, const RunSettings& settings) {
  if (!settings.group) return std::nullopt;
  const std::size_t column = table.column_named(*settings.group, "--group");
  if (settings.target && table.column_named(*settings.target, "--target") == column) {
    throw InputError("--group and --target both name {}", quote(table.names()[column]));
  }
  return column;
}

Columns assign_others(const Table& table, const RunSettings& settings, StateFile* state,
                      std::optional<std::size_t> group) {
  std::vector<std::string> ignored = settings.ignored;
  if (settings.group) ignored.push_back(*settings.group);
  if (state != nullptr)
    return state->assign(table, settings.target, ignored, Subject::learner, group);
  return assign_columns(table, settings.target, ignored, Subject::learner);
}

}  // namespace

RoundReader::RoundReader(const RunSettings& settings, StateFile* state)
    : settings_(&settings),
      table_(settings.table, Totals::skip),
      group_(group_column(table_, settings)),
      columns_(assign_others(table_, settings, state, group_)),
      learners_(learner_columns(table_, columns_.inputs, settings.quantiles)),
      carried_(columns_.carried),
      series_(group_ ? 0 : 1, Series("", learners_.levels.size())),
      rows_asleep_(learners_.columns.size()) {
  if (group_) carried_.push_back(*group_);
  std::vector<std::size_t> numbers = columns_.inputs;
  if (columns_.target) numbers.push_back(*columns_.target);
  table_.settle_decimal(numbers);
  if (settings.awake) awake_.emplace(*settings.awake, learners_.names, table_.names());
  if (state == nullptr) return;

  resumed_ = state->resumed();
  state->recall_own(series_);
  Archive::require(group_ || series_.size() == 1);
  for (const Series& series : series_) {
    Archive::require(series.covered.size() == learners_.levels.size());
    places_.emplace(series.name, places_.size());
  }
  RowShape shape{numbers, {}, columns_.carried, columns_.target};
  if (group_) shape.words = {*group_};
  repeats_.emplace(state->watch(table_, settings, std::move(shape)));
}

template <Precision Real>
bool RoundReader::read(Block<Real>& block, std::size_t most) {
  block.width = learners_.columns.size();
  block.rows.clear();
  block.values.clear();
  block.awake.clear();
  block.targets.clear();
  block.carried.clear();
  block.labels.clear();
  while (block.rows.size() < most && next_unless_stopped(table_)) append_row(block);
  if (block.rows.empty()) finish();
  return !block.rows.empty();
}

std::size_t RoundReader::find_series() {
  if (!group_) return 0;
  const std::string name(table_.cell(*group_));
  if (name.empty()) throw table_.error(*group_, "the group is empty; every row needs one");
  const auto [place, fresh] = places_.try_emplace(name, series_.size());
  if (fresh) series_.emplace_back(name, learners_.levels.size());
  return place->second;
}

template <Precision Real>
void RoundReader::append_row(Block<Real>& block) {
  any_row_ = true;
  const std::size_t series = find_series();
  if (repeats_ && repeats_->skips(table_, series)) {
    if (awake_) awake_->read(table_);
    return;
  }
  RowFacts& row = block.rows.emplace_back(RowFacts{table_.line(), series});
  const bool sleepers = append_values(block);
  const std::optional<std::size_t> target = columns_.target;
  const bool no_target =
      target && std::isnan(block.targets.emplace_back(number_as<Real>(table_, *target)));
  check_labels(table_, columns_);
  count_row(row, no_target, sleepers);
  if (row.kind != RowKind::plain) block.awake.resize(block.values.size(), 1);
  if (settings_->trace_path || settings_->weights_path) block.carried.add(table_, carried_);
  block.labels.push_back(no_target || settings_->charted ? label_of(table_, columns_.carried) : "");
}

/// Returns whether any learner is less than fully awake.
template <Precision Real>
bool RoundReader::append_values(Block<Real>& block) {
  const std::size_t start = block.values.size();
  block.values.resize(start + block.width);
  const auto lull = [&](std::size_t cell, double wakefulness) {
    block.awake.resize(block.values.size(), 1);
    Real& awake = block.awake[start + cell];
    if (awake > 0 && wakefulness == 0) ++rows_asleep_[cell];
    awake *= static_cast<Real>(wakefulness);
  };
  for (std::size_t cell = 0; cell < block.width; ++cell) {
    if (const Real value = number_as<Real>(table_, learners_.columns[cell]); !std::isnan(value)) {
      block.values[start + cell] = value;
    } else {
      lull(cell, 0);
    }
  }
  if (awake_) {
    const std::span<const double> graded = awake_->read(table_);
    for (std::size_t cell = 0; cell < block.width; ++cell) {
      if (const double share = graded[cell % graded.size()]; share < 1) lull(cell, share);
    }
  }
  return block.awake.size() > start;
}

void RoundReader::count_row(RowFacts& row, bool no_target, bool sleepers) {
  Series& series = series_[row.series];
  ++rows_;
  row.round = series.rounds;
  if (no_target) {
    row.kind = RowKind::no_target;
    ++series.rows_without_target;
    if (series.first_pending_line == 0) series.first_pending_line = row.line;
    return;
  }
  if (series.first_pending_line > 0) {
    if (settings_->scheduled()) {
      throw InputError(
          "{}: the target is missing, yet line {} has one, and --delay and --block count on every "
          "row. Fill it in; or, to keep its place and learn nothing, write any target and NA for "
          "every learner",
          table_.place(series.first_pending_line, columns_.target), row.line);
    }
    if (gaps_++ == 0) first_gap_line_ = series.first_pending_line;
    series.first_pending_line = 0;
  }
  ++series.rounds;
  series.has_sleepers = series.has_sleepers || sleepers;
  row.kind = series.has_sleepers ? RowKind::masked : RowKind::plain;
}

void RoundReader::finish() {
  const std::string& source = table_.source();
  if (repeats_) repeats_->finish(table_);
  if (stop_signal() != 0) return;
  if (!any_row_) throw InputError("{} has no rows below its header", source);
  if (awake_) awake_->finish(table_);
  if (!repeats_ &&
      std::ranges::all_of(series_, [](const Series& series) { return series.rounds == 0; })) {
    throw InputError("{}: no row has a target in {}", source,
                     quote(settings_->target.value_or("")));
  }
  if (gaps_ > 0) {
    note("{}: the target is missing, so the row is forecast and teaches nothing{}",
         table_.place(first_gap_line_, columns_.target),
         gaps_ == 1 ? "" : "; so too in " + counted(gaps_ - 1, "later gap"));
  }
  // One more day's rows say little about a learner.
  if (!resumed_) note_sleepers();
}

void RoundReader::note_sleepers() const {
  const std::string& source = table_.source();
  std::vector<std::string> absent;
  for (std::size_t learner = 0; learner < learners_.names.size(); ++learner) {
    if (rows_asleep_[learner] == rows_) absent.push_back(learners_.names[learner]);
  }
  if (absent.size() == learners_.names.size()) {
    throw InputError("{}: no learner {} in any row", source, awake_ ? "is awake" : "has a number");
  }
  if (absent.empty()) return;
  note("{}: asleep in every round, yet holding weight (--ignore leaves them out): {}", source,
       quote_all(absent));
}

void RoundReader::refuse(const Status& status, std::size_t line) const {
  if (status.cause == Cause::unconverged) {  // No fault of the input.
    throw std::runtime_error(
        fmt::format("{}: the transport step of this round did not converge (its duality gap of "
                    "{:.3g} is over 1e-10 times alpha); try a "
                    "larger --alpha, a smaller --rate, or --rule transport, which solves no step",
                    table_.place(line), status.value));
  }
  std::optional<std::size_t> column;
  if (status.learner >= 0) {
    const std::size_t copy = static_cast<std::size_t>(status.problem) % learners_.copies();
    column = learners_.columns.at(copy * learners_.names.size() +
                                  static_cast<std::size_t>(status.learner));
  } else if (status.cause != Cause::overflow && status.cause != Cause::unaffordable) {
    column = columns_.target;
  }
  throw InputError("{}: {}", table_.place(line, column), status.reason());
}

template bool RoundReader::read(Block<float>&, std::size_t);
template bool RoundReader::read(Block<double>&, std::size_t);

}  // namespace bregot::command

#include "run/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "run/newcomers.hpp"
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
  std::vector<std::string> ignored = with_time_column(settings.ignored, table);
  if (settings.group) ignored.push_back(*settings.group);
  Columns columns =
      state != nullptr
          ? state->assign(table, settings.target, ignored, Subject::learner, group)
          : assign_columns(table, settings.target, ignored, Subject::learner, {.group = group});
  if (const auto& time = settings.table.time) {
    const std::size_t column = table.column_named(*time, "--time");
    const auto place = std::ranges::lower_bound(columns.carried, column);
    if (place == columns.carried.end() || *place != column) columns.carried.insert(place, column);
  }
  return columns;
}

LearnerColumns learners_in(const Table& table, const Columns& columns, const RunSettings& settings,
                           const StateFile* state) {
  LearnerColumns found = learner_columns(table, columns.inputs, settings.quantiles);
  if (state == nullptr || !state->resumed()) return found;
  return after_stored(state->learners(), found, table.source(), settings.state_path.value_or(""));
}

bool are_adjacent(std::span<const std::size_t> columns) {
  const auto apart = [](std::size_t left, std::size_t right) { return right != left + 1; };
  return columns[0] != LearnerColumns::absent &&
         std::ranges::adjacent_find(columns, apart) == columns.end();
}

std::optional<TimePair> checked_times(Table& table, const Columns& columns,
                                      const RunSettings& settings, StateFile* state) {
  const std::optional<TimePair> times =
      find_time_pair(table, columns, state != nullptr ? state->key_names().origin : "");
  if (times) {
    refuse_learned_times(table, columns, *times);
  } else {
    refuse_unknown_origins(table, columns, {settings.options.delay, settings.options.block});
  }
  return times;
}

}  // namespace

RoundReader::RoundReader(const RunSettings& settings, StateFile* state)
    : settings_(&settings),
      state_(state),
      table_(settings.table, Totals::skip),
      group_(group_column(table_, settings)),
      columns_(assign_others(table_, settings, state, group_)),
      learners_(learners_in(table_, columns_, settings, state)),
      adjacent_(are_adjacent(learners_.columns)),
      codes_(table_, columns_, learners_.columns),
      carried_(columns_.carried),
      times_(checked_times(table_, columns_, settings, state)),
      order_(table_, columns_, group_, has_origin()),
      rows_asleep_(learners_.columns.size()) {
  if (group_) carried_.push_back(*group_);
  std::vector<std::size_t> numbers = columns_.inputs;
  if (columns_.target) numbers.push_back(*columns_.target);
  table_.settle_decimal(numbers);
  if (settings.awake) awake_.emplace(*settings.awake, learners_.names, table_, columns_, group_);
  if (state == nullptr && !times_) return;
  KeyNames none;
  KeyColumns keys(table_, columns_, order_, times_, state != nullptr ? state->key_names() : none);
  TableForm form = keys.form();
  form.delay = settings.options.delay;
  form.block = settings.options.block;
  for (Index place = columns_.target ? 1 : 0; const std::size_t column : learners_.columns) {
    if (column == LearnerColumns::absent) form.absent.push_back(place);
    ++place;
  }
  logged_.emplace(table_, std::move(keys), form, settings, state);
}

template <Precision Real>
void RoundReader::start(SeriesBatch<Real>& batch) {
  if (!group_ && batch.series().size() == 0) batch.add_series("");
  series_.resize(batch.totals().size());
  if (!group_ && series_.size() > 1) {
    throw InputError("{} has {} series; give --group COL, the column of their names",
                     settings_->state_path.value_or(""), series_.size());
  }
  if (logged_) {
    logged_->start(columns_, {batch.totals(), learners_.columns.size(),
                              [&] { return batch.checkpoint(); }, &batch.series(), group_});
  }
  if (order_.rearranges()) {
    order_.sort([&](std::string& attached) {
      series_of_row(batch);
      if (awake_) awake_->attach(table_, attached);
    });
  }
  if (logged_) log_rows(*logged_, batch);
}

template <Precision Real>
void RoundReader::log_rows(LoggedRows& logged, SeriesBatch<Real>& batch) {
  const std::size_t first = columns_.target ? 1 : 0;
  LoggedRow row;
  std::vector<double>& numbers = row.data.numbers;
  numbers.resize(first + learners_.columns.size());
  while (next_unless_stopped(order_)) {
    const Index series = take_row(batch);
    read_numbers<Real>(table_, learners_.columns, &numbers[first]);
    if (columns_.target) read_numbers<Real>(table_, {&*columns_.target, 1}, numbers.data());
    if (awake_) row.data.awake = awake_->row_if_any();
    if (batch.records_history()) row.data.label = order_.label();
    row.carried.clear();
    if (settings_->trace_path || settings_->weights_path)
      append_carried(row.carried, table_, carried_);
    row.label = first > 0 && std::isnan(numbers[0]) ? label_of(table_, columns_.carried) : "";
    logged.add(series, row);
  }
  const RowPlan& plan = logged.finish_table();
  if (!logged.log().scores_hold()) refuse_look_ahead(logged);
  if (!plan.rewind) return;
  const std::vector<std::string> names = batch.series().names();
  batch.restore(*plan.rewind);
  for (const std::string& name : names) batch.add_series(name, NameMatching::exact);
}

/// With a state, the forecasts are still of use without the scores.
void RoundReader::refuse_look_ahead(LoggedRows& logged) const {
  if (state_ != nullptr && !settings_->report_path) return;
  const RowCount& rows = logged.plan().look_ahead;
  if (rows.count > 0 && times_) {
    throw InputError(
        "{}: the weights of {}, from this one on, would have seen an outcome later than the row's "
        "origin, so they can have no score{}. {}",
        table_.place(logged.line_of(rows.first)),
        counted(static_cast<std::size_t>(rows.count), "round"),
        state_ != nullptr ? " and no --report" : "", look_ahead_remedies(table_, *times_));
  }
  throw InputError(
      "--report would flatter the mixture, since the state has learned from overlapping horizons; "
      "bregot combine scores those");
}

template <Precision Real>
bool RoundReader::read(Block<Real>& block, std::size_t most, SeriesBatch<Real>& batch) {
  block.lines.clear();
  block.series.clear();
  block.values.clear();
  block.awake.clear();
  block.targets.clear();
  block.carried.clear();
  block.times.clear();
  block.pending.clear();
  block.unreported.clear();
  if (logged_) {
    logged_->read(most, [&](const LoggedRow& row) {
      append_logged(block, row);
      if (batch.records_history()) block.times.push_back(row.data.label);
    });
  } else {
    while (block.lines.size() < most && order_.next()) append_row(block, batch);
  }
  codes_.add(block.lines, block.values, block.targets, block.awake);
  if (block.lines.empty()) finish();
  return !block.lines.empty();
}

template <Precision Real>
Index RoundReader::series_of_row(SeriesBatch<Real>& batch) {
  any_row_ = true;
  Index series = 0;
  if (group_) {
    const std::string name(table_.cell(*group_));
    if (name.empty()) throw table_.error(*group_, "the group is empty; every row needs one");
    try {
      series = batch.add_series(name, settings_->group_names);
    } catch (const SeriesNameError& error) {
      throw table_.error(
          *group_,
          fmt::format(
              "{}. If they are one, spell them alike; if they are two, give --group-names exact",
              error.what()));
    }
    series_.resize(batch.totals().size());
  }
  return series;
}

/// Returns the series of the row that `order_` has moved to.
template <Precision Real>
Index RoundReader::take_row(SeriesBatch<Real>& batch) {
  const Index series = series_of_row(batch);
  order_.watch(static_cast<std::size_t>(series));
  if (awake_ && order_.rearranges()) awake_->detach(order_.attached());
  if (awake_ && !order_.rearranges()) awake_->read(table_);
  check_labels(table_, columns_);
  return series;
}

template <Precision Real>
void RoundReader::append_row(Block<Real>& block, SeriesBatch<Real>& batch) {
  block.series.push_back(take_row(batch));
  block.lines.push_back(table_.line());
  const std::size_t start = block.values.size();
  const std::size_t width = learners_.columns.size();
  block.values.resize(start + width);
  Real* const values = block.values.data() + start;
  const bool whole = adjacent_ && table_.read_span(learners_.columns[0], width, values);
  for (std::size_t cell = whole ? width : table_.read_plain(learners_.columns, values);
       cell < width; ++cell) {
    const std::size_t column = learners_.columns[cell];
    values[cell] = column == LearnerColumns::absent ? NAN : number_as<Real>(table_, column);
    if (std::isnan(values[cell])) ++rows_asleep_[cell];
  }
  if (awake_) append_awake(block, awake_->row(table_));
  const std::optional<std::size_t> target = columns_.target;
  const bool no_target =
      target && std::isnan(block.targets.emplace_back(number_as<Real>(table_, *target)));
  count_row(block, !no_target);
  if (settings_->trace_path || settings_->weights_path) block.carried.add(table_, carried_);
  if (batch.records_history()) block.times.push_back(order_.label());
  if (no_target)
    block.pending.emplace_back(block.lines.size() - 1, label_of(table_, columns_.carried));
}

template <Precision Real>
void RoundReader::append_logged(Block<Real>& block, const LoggedRow& row) {
  const std::span numbers(row.data.numbers);
  const std::span values = numbers.subspan(columns_.target ? 1 : 0);
  block.series.push_back(row.step.series);
  block.lines.push_back(row.line);
  block.unreported.push_back(!row.step.reported);
  block.values.insert(block.values.end(), values.begin(), values.end());
  if (!row.data.awake.empty()) {
    if (awake_ && std::isnan(row.data.awake[0]))
      awake_->refuse_absent(table_.place(row.line), "it");
    append_awake(block, row.data.awake);
  } else if (!block.awake.empty()) {
    block.awake.resize(block.values.size(), 1);
  }
  if (columns_.target)
    block.targets.push_back(row.step.learns ? static_cast<Real>(numbers[0]) : NAN);
  if (settings_->trace_path || settings_->weights_path) block.carried.add(row.carried);
  const bool no_target = columns_.target && std::isnan(numbers[0]);
  if (no_target) block.pending.emplace_back(block.lines.size() - 1, row.label);
  if (row.line == 0 || (!row.step.learns && !no_target)) return;
  for (std::size_t cell = 0; cell < values.size(); ++cell) {
    if (std::isnan(values[cell])) ++rows_asleep_[cell];
  }
  count_row(block, !no_target);
}

/// For the block's last row. Any earlier ones without a wakefulness are awake.
template <Precision Real>
void RoundReader::append_awake(Block<Real>& block, std::span<const double> graded) {
  const std::size_t width = learners_.columns.size();
  const std::size_t start = block.values.size() - width;
  block.awake.resize(start, 1);
  for (std::size_t cell = 0; cell < width; ++cell) {
    const double share = graded[cell % graded.size()];
    block.awake.push_back(static_cast<Real>(share));
    if (share == 0 && !std::isnan(block.values[start + cell])) ++rows_asleep_[cell];
  }
}

/// The block's last row.
template <Precision Real>
void RoundReader::count_row(Block<Real>& block, bool has_target) {
  Series& series = series_[static_cast<std::size_t>(block.series.back())];
  ++rows_;
  if (!has_target) {
    ++series.rows_without_target;
    // With origins, rows wait for their outcomes beside others that have them.
    if (series.first_pending_line == 0 && !has_origin())
      series.first_pending_line = block.lines.back();
    return;
  }
  any_target_ = true;
  if (series.first_pending_line == 0) return;
  if (settings_->scheduled()) {
    throw InputError(
        "{}: the target is missing, yet line {} has one, and --delay and --block count on every "
        "row. Fill it in; or, to keep its place and learn nothing, write any target and NA for "
        "every learner",
        table_.place(series.first_pending_line, columns_.target), block.lines.back());
  }
  if (gaps_++ == 0) first_gap_line_ = series.first_pending_line;
  series.first_pending_line = 0;
}

void RoundReader::finish() {
  codes_.finish();
  const std::string& source = table_.source();
  if (stop_signal() != 0) return;
  if (!any_row_) throw InputError("{} has no rows below its header", source);
  if (awake_) awake_->finish(table_);
  if (state_ == nullptr && !any_target_) {
    throw InputError("{}: no row has a target in {}", source,
                     quote(settings_->target.value_or("")));
  }
  if (gaps_ > 0) {
    note("{}: the target is missing, so the row is forecast and teaches nothing{}",
         table_.place(first_gap_line_, columns_.target),
         gaps_ == 1 ? "" : "; so too in " + counted(gaps_ - 1, "later gap"));
  }
  // One more day's rows say little about a learner.
  if (state_ == nullptr || !state_->resumed()) note_sleepers();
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
    if (column == LearnerColumns::absent) {
      throw InputError("{} lacks the learner {}: {}", table_.source(),
                       quote(learners_.names[status.learner]), status.reason());
    }
  } else if (status.cause != Cause::overflow && status.cause != Cause::unaffordable) {
    column = columns_.target;
  }
  throw InputError("{}: {}", table_.place(line, column), status.reason());
}

template void RoundReader::start(SeriesBatch<float>&);
template bool RoundReader::read(Block<float>&, std::size_t, SeriesBatch<float>&);
template void RoundReader::start(SeriesBatch<double>&);
template bool RoundReader::read(Block<double>&, std::size_t, SeriesBatch<double>&);

}  // namespace bregot::command

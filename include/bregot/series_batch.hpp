// Named series that come and grow, each aggregated by itself under one rule.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bregot/aggregator.hpp"
#include "bregot/checkpoint.hpp"
#include "bregot/key_index.hpp"
#include "bregot/report.hpp"

namespace bregot {

/// How a row's name finds its series.
enum class NameMatching : std::uint8_t {
  /// As `KeyIndex::find` does. A new name that may be a known one misspelled is an error.
  same,
  exact,  ///< By its bytes alone.
};

/// A new series' name differs from another's only in letter case or spaces, or from one in the
/// checkpoint only in zeros. Spell them alike, or match them with `NameMatching::exact`.
class BREGOT_API SeriesNameError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// T rows in host memory. Those of one series are in the order of its rounds, and series may
/// interleave in any way. With neither `names` nor `series`, all belong to the only series, which
/// is made with an empty name if there is none.
template <Precision Real>
struct SeriesRows {
  std::span<const std::string> names{};  ///< [T]: each row's series. A new name adds one.
  std::span<const Index> series{};       ///< [T], in place of `names`: numbers from `add_series`.
  /// Losses or forecasts, [T, p] or, for each of V variants, [T, V, p]. NaN puts a learner to
  /// sleep.
  View<const Real> values{};
  /// [T], if the loss has one. A row whose target is NaN is forecast, and teaches nothing.
  View<const Real> targets{};
  View<const Real> awake{};  ///< Wakefulness in [0, 1], shaped like `values`. Left out: all awake.
  /// The date or other label of a row, for the report. Few are asked for.
  std::function<std::string(Index row)> labels{};
  NameMatching matching = NameMatching::same;  ///< Of `names`.
  /// A series' rows without a target, one after another, are each one round further ahead, which
  /// matters to intervals, `debias` and calibrated quantiles. With this, that count goes on from
  /// the last replay, as it must for the pieces of one table.
  bool continues = false;
};

/// Which members of a `SeriesTrace` to fill.
struct TraceRequest {
  bool mixture_loss = false;
  bool forecasts = false;  ///< Only with a loss. With levels they are always filled.
  bool draws = false;
  bool weights = false;
  bool intervals = false;    ///< `lower` and `upper`; only with the option `intervals`.
  bool corrections = false;  ///< Only with `debias`.
};

/// What each row played, in the order of the rows. An idle or bad row has NaN, NaN, -1 and zeros.
template <Precision Real>
struct SeriesTrace {
  std::vector<Index> rounds;       ///< [T]: the round of its series, from 0; -1 without a target.
  std::vector<Real> mixture_loss;  ///< [T, V]; NaN without a target.
  std::vector<Real> forecasts;     ///< [T, V]
  std::vector<Index> draws;        ///< [T, V]
  std::vector<Real> weights;       ///< [T, V, p]
  std::vector<Real> lower;         ///< [T, V, K]
  std::vector<Real> upper;         ///< [T, V, K]
  std::vector<Real> corrections;   ///< [T, V]
};

/// What is known of a series' rounds beside its accounts.
struct SeriesTotals {
  Index rounds = 0;
  bool has_sleepers = false;  ///< In some round a learner was less than fully awake.
  double full_spend = 0;      ///< For a bandit: the criteria of all awake learners, summed.
  /// For each level, the rounds whose target was at most the forecast.
  std::vector<Index> covered{};
  /// The last round's target, or 0, and its lowest and highest value. They show if it comes again.
  std::array<double, 3> last_round{};
};

/// Some rows had bad data. They taught nothing, and all other rows were played. A status's
/// `problem` is its series times V plus its variant, and the earliest row comes first.
class BREGOT_API RowError : public DataError {
 public:
  RowError(std::vector<Status> statuses, std::vector<Index> rows, const std::string& message);

  /// For each status, its row in the call, from 0.
  [[nodiscard]] const std::vector<Index>& rows() const noexcept { return *rows_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::shared_ptr<const std::vector<Index>> rows_;  // Both can be copied without throwing.
  std::runtime_error message_;
};

/// What a `SeriesBatch` is made from.
struct SeriesSettings {
  std::vector<std::string> learners{};  ///< Their p distinct names.
  Rule rule{};
  /// For one series, which has a *variant* for each level or each budget, or else one. `batch` is
  /// set to that number, and `allow_missing` to true. The prior and the rate are shared by all.
  AggregatorOptions options{};
};

/// Those in the checkpoint of a `SeriesBatch`, or in a state file of `bregot run`.
[[nodiscard]] BREGOT_API SeriesSettings series_settings(const Checkpoint& checkpoint);

/// Aggregates any number of named series, which need not be known ahead. The results have the same
/// bits however the rows are cut into calls, and across a checkpoint. Every call waits for the
/// device. One object serves one thread at a time.
template <Precision Real>
class BREGOT_API SeriesBatch {
 public:
  SeriesBatch(const Context& context, SeriesSettings settings);
  /// Goes on from its own checkpoint or a state file of `bregot run`, with the stored settings.
  SeriesBatch(const Context& context, const Checkpoint& checkpoint);
  SeriesBatch(SeriesBatch&&) noexcept;
  SeriesBatch& operator=(SeriesBatch&&) noexcept;
  SeriesBatch(const SeriesBatch&) = delete;
  SeriesBatch& operator=(const SeriesBatch&) = delete;
  ~SeriesBatch();

  [[nodiscard]] const SeriesSettings& settings() const noexcept;
  [[nodiscard]] Index variants() const noexcept;
  /// The S series, in the order in which they came.
  [[nodiscard]] const KeyIndex& series() const noexcept;
  [[nodiscard]] const std::vector<SeriesTotals>& totals() const noexcept;

  /// The number of the series with this name, which is added if it is new.
  Index add_series(const std::string& name, NameMatching matching = NameMatching::same);
  /// Throws the `SeriesNameError` that a replay of rows with these names would, and adds nothing.
  void check_names(std::span<const std::string> names) const;

  /// Appends learners to every series, as `Aggregator::add_learners` does. Rows then have a value
  /// for each of them too. All series share the prior. After an error nothing has changed.
  void add_learners(const std::vector<std::string>& names, const NewLearners& added = {});

  /// About how many more bytes it takes to hold so many series in all, to read their results and,
  /// if they are `saved`, to take a checkpoint.
  [[nodiscard]] double memory_estimate(Index series, bool saved = false) const;
  /// Throws `MemoryError`, with that estimate, if less is available. `replay` calls it for its new
  /// series before it changes anything.
  void require_memory(Index series, bool saved = false) const;

  /// Plays every row, and learns from those with a target. `trace` is replaced, and reuses its
  /// memory. Throws `RowError` after the last row, when the trace is whole.
  void replay(const SeriesRows<Real>& rows, const TraceRequest& wanted, SeriesTrace<Real>& trace);
  /// The same, with a new trace.
  SeriesTrace<Real> replay(const SeriesRows<Real>& rows, const TraceRequest& wanted = {}) {
    SeriesTrace<Real> trace;
    replay(rows, wanted, trace);
    return trace;
  }

  /// The weights to play next with every learner awake, [S, V, p].
  [[nodiscard]] std::vector<Real> weights();
  /// [S, V]
  [[nodiscard]] std::vector<Account> accounts();
  /// Each learner's total loss, [p].
  [[nodiscard]] std::vector<double> learner_losses(Index series, Index variant = 0);

  /// Records the history of the first series for `report` from now on, also after a checkpoint.
  void record_history();
  [[nodiscard]] bool records_history() const noexcept;
  /// Why a checkpoint's history could not be taken up, so that the charts start afresh; or empty.
  [[nodiscard]] const std::string& history_warning() const noexcept;
  /// How many series the report shows: at most the first 32.
  [[nodiscard]] Index reported_series();
  /// An HTML page, as `Report::html` makes it. Needs `record_history` and a series.
  [[nodiscard]] std::string report(const ReportText& text = {});

  /// It has the notes and lists of the checkpoint that this went on from, if any.
  [[nodiscard]] Checkpoint checkpoint();
  /// Replaces all series with those of a checkpoint that has the same rule and options; the error
  /// names any that differs, and then nothing changes. The learners keep the names that they have
  /// here, and must be in the stored order.
  void restore(const Checkpoint& checkpoint);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot

// Combines keyed forecasts, and learns from outcomes only once they were known.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bregot/checkpoint.hpp"
#include "bregot/context.hpp"
#include "bregot/long_table.hpp"

namespace bregot {

struct ReportText;

enum class CombiningRule : std::uint8_t {
  automatic,  ///< A trimmed mean with learned weights.
  median,
  trimmed_mean,
  mean,
};

/// "auto", "median", "trimmed-mean" or "mean".
[[nodiscard]] BREGOT_API std::string_view name_of(CombiningRule rule);
/// The inverse. Throws `ArgumentError` for another name.
[[nodiscard]] BREGOT_API CombiningRule combining_rule(std::string_view name);

struct CombinerOptions {
  // These six are fixed once a combiner has been given any row.
  CombiningRule rule = CombiningRule::automatic;
  double trim = 0.25;  ///< The share of the weight that a trimmed mean leaves out at each end.
  /// A task takes outcomes until so many origins, and so many of the times that are forecast, have
  /// followed its own time and the lag.
  Index window = 8;
  /// An outcome without `as_of` is known this long after its time: in days, or in the times' own
  /// unit if they are whole numbers.
  double lag = 0;
  /// Rising levels between 0 and 1, at most 64. Each gives point forecasts a prediction interval,
  /// which learns from past errors to cover that share of the outcomes.
  std::vector<double> intervals{};
  /// Widens or narrows combined quantiles, so that their central intervals cover as they should.
  bool calibrate = false;

  ColumnNames columns{};
  /// The combination's model or column. By default "bregot-ensemble" or "bregot". Forecasts under
  /// this name are passed over.
  std::string name{};
  std::vector<std::string> exclude{};    ///< Models that are scored, but not combined.
  std::string since{};                   ///< Forecasts of earlier origins are passed over.
  std::string output_type = "quantile";  ///< Rows of a hub's other output types are passed over.
  std::string time_format{};             ///< As for `strptime`, if times are texts in another form.

  bool operator==(const CombinerOptions&) const = default;
};

/// The option `name` or else its default, for forecasts in this layout.
[[nodiscard]] BREGOT_API std::string combination_name(const CombinerOptions& options,
                                                      const TableLayout& layout);

/// Each model's share of the weight, for each origin and series in which it was awake.
struct CombinationWeights {
  std::vector<Index> rows;           ///< A row of the forecasts that has this origin and series.
  std::vector<std::int32_t> models;  ///< Places in `names`.
  std::vector<double> values;
  std::vector<std::string> names;
};

/// The output, in the layout of the forecasts: take their `rows`, write `name` in any column of
/// models, empty the cells in `blanks`, and put `columns` in place of those with the same names, or
/// else after the last.
///
/// With a column of models, there is a row for each task and level, by origin, series, time and
/// level. Without, all rows stay as they stand, and one without a forecast has NaN.
///
/// The ends of `intervals` are further rows if the table has a column of levels, and otherwise
/// further `columns`. A task has no such rows, or NaN, until its series and horizon have an error.
struct Combination {
  struct Values {
    std::string name;
    std::vector<double> values;
  };

  /// Where the models differ in a column without a role, such as a team's name.
  struct Blanks {
    std::size_t column = 0;
    std::vector<Index> rows;  ///< Of the output.
  };

  TableLayout layout;  ///< Of the forecasts.
  std::string name;
  std::vector<Index> rows;
  std::vector<Values> columns;
  /// Empty unless intervals come as rows. Then each row takes its level from here, which is 0.5 for
  /// the point forecast, and "quantile" in any column of output types.
  std::vector<double> levels;
  std::vector<Blanks> blanks;
  CombinationWeights weights;
  std::vector<std::string> notes;  ///< What was passed over or mended, in whole sentences.
};

/// The mean loss is the weighted interval score (WIS): twice the mean pinball loss over the levels.
/// For a point forecast that is the absolute error.
struct CombinerScore {
  struct Rival {
    std::string name;
    Index tasks = 0;  ///< Those that both forecast.
    double loss = 0;
    double relative = 0;  ///< The combination's loss in those tasks over the rival's.
  };
  struct Coverage {
    double percent = 0;  ///< Of one of the `intervals`, or of a central one: 50, 80, 90 or 95.
    Index tasks = 0;     ///< Those that have both of its ends.
    double covered = 0;
    /// Of one of the `intervals`, the mean width and the mean interval score. That is the width,
    /// plus 2 / (1 − level) times the distance by which the outcome lay outside.
    std::optional<double> width{}, score{};
  };

  std::optional<Index> horizon;  ///< Nothing for all together.
  Index tasks = 0;               ///< Those with an outcome. Without any, the losses are NaN.
  double loss = 0;
  Rival median, mean;         ///< The plain ones, of the awake models.
  std::vector<Rival> models;  ///< By name, with those that are excluded.
  std::vector<Coverage> coverage;
};

/// Over all origins so far. A task is scored by the last outcome that came within its window.
struct CombinerScores {
  std::string metric;  ///< "wis", or "mae" if all forecasts were points.
  Index origins = 0;
  Index series = 0;
  Index tasks = 0;
  CombinerScore all;
  std::vector<CombinerScore> by_horizon;
};

/// A *task* is a series, an origin and a time that it is for. Models, series and horizons may come
/// and go. However a history is cut into calls, and across a checkpoint, the forecasts have the
/// same bits. A call that throws changes nothing. One object serves one thread at a time.
class BREGOT_API Combiner {
 public:
  explicit Combiner(const Context& context, CombinerOptions options = {});
  /// Goes on from a checkpoint, with its options.
  Combiner(const Context& context, const Checkpoint& checkpoint);
  Combiner(Combiner&&) noexcept;
  Combiner& operator=(Combiner&&) noexcept;
  Combiner(const Combiner&) = delete;
  Combiner& operator=(const Combiner&) = delete;
  ~Combiner();

  [[nodiscard]] const CombinerOptions& options() const noexcept;
  /// Throws `ArgumentError`, and names it, if one that is fixed differs.
  void set_options(CombinerOptions options);

  /// Takes outcomes and their revisions, of any date. Each teaches from the first origin at which
  /// it was known. Returns notes.
  std::vector<std::string> observe(const LongTable& outcomes);

  /// Forecasts each origin in turn, after it has observed any outcomes in the table. The latest
  /// origin may come again with other forecasts. Earlier ones get what was issued for them, and
  /// must not have changed.
  Combination combine(const LongTable& forecasts);

  [[nodiscard]] CombinerScores scores() const;
  /// A self-contained HTML page about the latest call of `combine`, and the scores.
  [[nodiscard]] std::string report(const ReportText& text) const;

  [[nodiscard]] Checkpoint checkpoint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot

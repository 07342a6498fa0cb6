// Reports: one self-contained HTML page about a run.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bregot/aggregator.hpp"
#include "bregot/variational.hpp"

namespace bregot {

/// The date or other label of a problem's round in one replay, counting from 0. Only the few that
/// a report keeps are asked for.
using RoundLabels = std::function<std::string(Index round, Index problem)>;

/// What a page says in the caller's words. All of it stays text.
struct ReportText {
  std::string title{};
  /// Shown under the title, such as {"Rule", "ml-poly"}.
  std::vector<std::pair<std::string, std::string>> facts{};
  std::string criterion{};  ///< What the criteria measure, such as "joules".
};

/// Records an aggregator's history, in memory that does not grow with the rounds.
///
/// It cuts each replay at a few hundred evenly spaced rounds and reads the account there, so its
/// figures are the aggregator's own. Every problem is listed, and up to 11 get charts.
class BREGOT_API Report {
 public:
  /// Takes the aggregator's `options()`. `runs` names its problems; by default they go by their
  /// level, budget or number, and learners by their number.
  explicit Report(const AggregatorOptions& options = {}, std::vector<std::string> learners = {},
                  std::vector<std::string> runs = {});
  Report(Report&&) noexcept;
  Report& operator=(Report&&) noexcept;
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report();

  /// In place of `mix.replay(rounds, trace)`. It waits, and throws the first `DataError` after the
  /// last round. `rounds.lengths` and `trace.weights`, if given, must be in host memory.
  template <Precision Real>
  void replay(Aggregator<Real>& mix, const Feedback<Real>& rounds, const Trace<Real>& trace = {},
              const RoundLabels& labels = {});

  /// Goes on with an aggregator that has gained learners or problems. The names are those of all,
  /// as for the constructor. It does nothing if there are none to gain.
  template <Precision Real>
  void follow(const Aggregator<Real>& mix, std::vector<std::string> learners = {},
              std::vector<std::string> runs = {});

  /// The page as things stand; more rounds may follow. Totals count from the aggregator's first
  /// round, and charts from the first that was recorded.
  template <Precision Real>
  [[nodiscard]] std::string html(Aggregator<Real>& mix, const ReportText& text = {});

  /// The history so far, to keep beside a checkpoint of `mix`.
  template <Precision Real>
  [[nodiscard]] std::vector<std::byte> save(Aggregator<Real>& mix);
  /// Takes up a saved history, matching learners and runs by name. Throws `ArgumentError`, and
  /// changes nothing, if it is damaged or names other learners. One that does not lead up to the
  /// aggregator's account is dropped later.
  void load(std::span<const std::byte> history);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What a `FitReport` shows beside its history.
struct FitResults {
  std::vector<Gaussian> posteriors{};   ///< One for each run.
  std::vector<std::string> features{};  ///< By default they go by their number.
  /// Each feature's standard deviation, which makes the coefficients comparable. Optional.
  std::vector<double> scales{};
  std::optional<double> best_loss{};  ///< Of the best fixed model in hindsight, over all rounds.
};

/// The same for linear models: the loss curves and the posterior.
class BREGOT_API FitReport {
 public:
  /// One name for each problem, of one model or of several.
  explicit FitReport(std::vector<std::string> runs = {"model"});
  FitReport(FitReport&&) noexcept;
  FitReport& operator=(FitReport&&) noexcept;
  FitReport(const FitReport&) = delete;
  FitReport& operator=(const FitReport&) = delete;
  ~FitReport();

  /// In place of `model.replay(rows, predictions)`; it waits and throws as `Report::replay` does.
  /// `runs` has the run of each of the model's problems; by default problem b is run b.
  template <Precision Real>
  void replay(VariationalLinear<Real>& model, const Rows<Real>& rows,
              const PredictionTrace<Real>& predictions = {}, const RoundLabels& labels = {},
              std::span<const std::size_t> runs = {});

  [[nodiscard]] std::string html(const FitResults& results, const ReportText& text = {}) const;

  [[nodiscard]] std::vector<std::byte> save() const;
  void load(std::span<const std::byte> history);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes a page to a file. Throws `ArgumentError`, and changes nothing, if that file holds
/// something else. Other errors are `std::system_error`.
BREGOT_API void write_html(const std::filesystem::path& path, std::string_view page);

}  // namespace bregot

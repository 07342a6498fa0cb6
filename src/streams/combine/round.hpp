// The tasks of one origin: what was issued for them, and what their outcomes have taught.
#pragma once

#include <span>
#include <vector>

#include "kernels/combine/job.hpp"
#include "src/streams/combine/calibrated.hpp"
#include "src/streams/combine/outcomes.hpp"
#include "src/streams/combine/submissions.hpp"

namespace bregot::combining {

struct Combined : detail::CombinedLevel {
  template <class Lists>
  void visit_state(Lists& lists) {
    lists("forecast", forecast);
    lists("median", median);
    lists("mean", mean);
    lists("low", low);
    lists("high", high);
    lists("centre", centre);
  }
};

class Round {
 public:
  Submissions members;  ///< The models that are combined. Tasks and models below are theirs.
  Submissions others;   ///< Those that are only scored.
  Index number = 0;     ///< Among all rounds, from 0.
  std::vector<Index> series_numbers;  ///< For each of its series: among the rounds that had it.
  /// [series, models]; 0 for one that sleeps in all the series' tasks.
  SharedVector<double> weights;
  SharedVector<Combined> combined;  ///< [tasks, levels]
  SharedVector<double> pull_sizes;  ///< For each task; 0 if it teaches nothing.
  std::vector<double> outcomes;     ///< For each task, the version that it has learned, or NaN.
  /// Any intervals or widened quantiles. The blames go by `combined` alone.
  Calibrated calibrated;

  [[nodiscard]] bool is_calibrated() const { return !calibrated.levels.empty(); }

  /// Call it once `members` is set.
  void index_series();
  /// In rising order.
  [[nodiscard]] const std::vector<Key>& series() const { return series_; }
  /// The first task of a series, or the end after the last.
  [[nodiscard]] std::size_t first_task(std::size_t series) const { return starts_[series]; }
  [[nodiscard]] Tick origin() const { return members.origin; }
  [[nodiscard]] Tick last_time() const { return last_time_; }

  [[nodiscard]] std::span<const Combined> at(std::size_t task) const {
    return {&combined[task * members.levels.size()], members.levels.size()};
  }
  /// The places of the levels that were issued for a task.
  void list_levels(std::size_t task, std::vector<std::size_t>& places) const;

  /// Lets each open task learn the latest version that was known at `origin`, in place of any
  /// other.
  void learn(const Outcomes& known, Tick origin, Tick closed_before);
  /// Call it when the outcomes have changed, so that `learn` looks each one up again.
  void recheck_outcomes() { due_.clear(); }

  /// If not, all blames are 0.
  [[nodiscard]] bool has_blame() const { return has_blame_; }
  /// Each model's mean blame over all tasks, and over those of one series.
  [[nodiscard]] std::span<const double> blame() const { return blame_; }
  [[nodiscard]] std::span<const double> blame(std::size_t series) const {
    return std::span(series_blames_).subspan(series * blame_.size(), blame_.size());
  }

  /// Of the forecasts that were issued.
  [[nodiscard]] std::uint64_t hash() const;

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("members", members);
    lists("others", others);
    lists("number", number);
    lists("series_numbers", series_numbers);
    lists("weights", weights);
    lists("combined", combined);
    lists("pull_sizes", pull_sizes);
    lists("outcomes", outcomes);
    lists.if_used("calibrated", calibrated, is_calibrated());
    if (!lists.reading()) return;
    index_series();
    const std::size_t tasks = members.tasks.size();
    lists.require(tasks > 0 && series_numbers.size() == series_.size() &&
                  weights.size() == series_.size() * members.models.size() &&
                  combined.size() == tasks * members.levels.size() && pull_sizes.size() == tasks &&
                  outcomes.size() == tasks);
    lists.require(!is_calibrated() || calibrated.fits(members.horizons, members.levels));
    blame_all();
  }

 private:
  class Blamer;
  /// The outcomes of a series have changed in some tasks from `first` up to `end`.
  struct Change {
    std::size_t series, first, end;
  };

  /// Whether the task's outcome has changed.
  bool look_up(std::size_t task, const Outcomes& known, Tick origin, Tick closed_before,
               std::size_t& start);
  void blame_all();
  void reblame(std::span<const Change> changes);
  void pool_blames();

  std::vector<Key> series_;
  std::vector<std::size_t> starts_;
  Tick last_time_ = long_ago;
  // For each task, when its next version becomes known, and the least of those. Empty until the
  // outcomes have been looked up.
  std::vector<Tick> due_;
  Tick first_due_ = long_ago;
  std::vector<std::size_t> blamed_ends_;  // For each series: no task from here on is in its blame.
  std::vector<double> series_blames_;     // [series, models]
  std::vector<double> blame_;
  bool has_blame_ = false;
};

}  // namespace bregot::combining

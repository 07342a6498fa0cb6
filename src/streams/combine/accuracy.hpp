// How the issued forecasts compare with their outcomes.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <span>

#include "bregot/combiner.hpp"
#include "src/streams/combine/round.hpp"

namespace bregot::combining {

class Accuracy {
 public:
  /// `outcomes` has one for each task of the round, or NaN.
  void add(const Round& round, std::span<const double> outcomes);

  /// All but the counts of origins and series.
  [[nodiscard]] CombinerScores scores(const std::function<std::string(Key)>& model_name) const;

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("tasks", tasks_);
    lists("has_quantiles", has_quantiles_);
    lists("horizons", horizons_, "horizon", "sums");
    lists.if_used("intervals", intervals_, !intervals_.horizons.empty());
  }

 private:
  static constexpr std::array percents{50, 80, 90, 95};

  struct Comparison {
    Index tasks = 0;
    double own = 0;  ///< The combination's loss in those tasks.
    double rival = 0;

    Comparison& operator+=(const Comparison& other);
    [[nodiscard]] CombinerScore::Rival named(std::string name) const;
    template <class Lists>
    void visit_state(Lists& lists) {
      lists("tasks", tasks);
      lists("own", own);
      lists("rival", rival);
    }
  };

  /// Of one of the option `intervals`.
  struct IntervalSums {
    Index tasks = 0;
    Index covered = 0;
    double width = 0;
    double score = 0;

    IntervalSums& operator+=(const IntervalSums& other);
    template <class Lists>
    void visit_state(Lists& lists) {
      lists("tasks", tasks);
      lists("covered", covered);
      lists("width", width);
      lists("score", score);
    }
  };

  /// By their upper levels.
  struct Intervals {
    std::map<Level, IntervalSums> sums;

    /// `calibrated` adds intervals.
    void add(const Calibrated& calibrated, std::size_t task, double outcome);
    void write(CombinerScore& score) const;
    template <class Lists>
    void visit_state(Lists& lists) {
      lists("levels", sums, "upper", "sums");
      lists.require(sums.empty() ||
                    (sums.begin()->first > 0 && sums.rbegin()->first < whole_level));
    }
  };

  struct IntervalsByHorizon {
    std::map<Index, Intervals> horizons;

    template <class Lists>
    void visit_state(Lists& lists) {
      lists("horizons", horizons, "horizon", "intervals");
    }
  };

  struct Sums {
    Comparison median, mean;
    std::vector<std::pair<Key, Comparison>> models;  ///< By their keys.
    std::array<Index, percents.size()> intervals{}, covered{};

    /// Adds the model if it is new. `place` is 0, or where the search for a lower key left it.
    Comparison& of(Key model, std::size_t& place);
    Sums& operator+=(const Sums& other);
    [[nodiscard]] CombinerScore score(const std::function<std::string(Key)>& model_name) const;
    template <class Lists>
    void visit_state(Lists& lists) {
      lists("median", median);
      lists("mean", mean);
      lists("models", models, "key", "sums");
      for (Index& count : intervals) lists("intervals", count);
      for (Index& count : covered) lists("covered", count);
    }
  };

  class TaskScorer;

  Index tasks_ = 0;
  bool has_quantiles_ = false;
  std::map<Index, Sums> horizons_;
  IntervalsByHorizon intervals_;
};

}  // namespace bregot::combining

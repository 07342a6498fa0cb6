// All that has been issued and learned, and the step from one origin to the next.
#pragma once

#include <set>
#include <vector>

#include "src/streams/combine/accuracy.hpp"
#include "src/streams/combine/batch.hpp"
#include "src/streams/combine/calibration.hpp"
#include "src/streams/combine/model_scores.hpp"
#include "src/streams/combine/origin_log.hpp"
#include "src/streams/combine/window.hpp"

namespace bregot::combining {

/// What issuing a round needs.
struct Setup {
  const CombinerOptions* options;
  Tick lag;
  std::set<Key> excluded;
  TaskBatch* batch;

  [[nodiscard]] Submissions members_of(const Submissions& all) const {
    return selected(all, [&](Key model) { return !excluded.contains(model); });
  }
  [[nodiscard]] Submissions others_of(const Submissions& all) const {
    return selected(all, [&](Key model) { return excluded.contains(model); });
  }
};

struct Progress {
  Outcomes outcomes;
  /// A table has been combined since the last outcomes came. They are pruned only when more come,
  /// so that it can be combined again without them.
  bool outcomes_used = false;
  /// Those that came since the last table was combined, if one has been.
  Outcomes arrived;
  /// The rounds that have an open task, in order, and the latest. Only that may be issued again,
  /// and the members below know nothing of it yet.
  std::vector<Round> open;
  /// Of the forecasts that were last added to the latest round, if they are so many that they would
  /// replace the others when given again.
  Digest addition;
  Window window;
  OriginLog log;
  ModelScores scores;
  Calibration calibration;
  Accuracy accuracy;  ///< Of the rounds that have closed.

  [[nodiscard]] Tick latest() const { return open.empty() ? long_ago : open.back().origin(); }
  /// Null if there is no open round with this origin.
  [[nodiscard]] const Round* find(Tick origin) const;
  [[nodiscard]] Round* find(Tick origin);

  void observe(std::span<const Version> versions);
  /// Drops the outcomes that no later origin can need.
  void prune() { outcomes.prune(window.closed_before(), latest()); }
  /// Leaves the outcomes of a checkpoint, and those that have arrived. Older ones would let a call
  /// give closed origins that its retry from that checkpoint cannot.
  void keep_what_a_retry_has();

  /// Issues the latest origin again, or a later one. `members` has a task.
  const Round& issue(Submissions members, Submissions others, const Setup& setup,
                     Irregularities& counts);

  /// For each task of a round: its latest version if it is open, and otherwise what it learned.
  [[nodiscard]] std::vector<double> latest_outcomes(const Round& round) const;

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("outcomes", outcomes);
    lists("open", open);
    lists("addition", addition);
    lists("window", window);
    lists("log", log);
    lists("scores", scores);
    lists.if_used("calibration", calibration, !calibration.empty());
    lists("accuracy", accuracy);
  }

 private:
  void finish_latest(const Setup& setup);
};

}  // namespace bregot::combining

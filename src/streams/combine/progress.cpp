#include "src/streams/combine/progress.hpp"

#include <utility>

namespace bregot::combining {

const Round* Progress::find(Tick origin) const {
  const auto found = std::ranges::lower_bound(open, origin, {}, &Round::origin);
  return found != open.end() && found->origin() == origin ? &*found : nullptr;
}

Round* Progress::find(Tick origin) {
  const Round* found = std::as_const(*this).find(origin);
  return found == nullptr ? nullptr : &open[found - open.data()];
}

void Progress::observe(std::span<const Version> versions) {
  if (std::exchange(outcomes_used, false)) prune();
  outcomes.add(versions);
  if (!open.empty()) arrived.add(versions);
}

void Progress::keep_what_a_retry_has() {
  prune();
  outcomes.add(std::exchange(arrived, {}).all());
}

void Progress::finish_latest(const Setup& setup) {
  const Round& last = open.back();
  log.add(last);
  scores.count(last);
  const Tick was_closed = window.closed_before();
  window.pass(last.origin(), last.members.tasks, setup.options->window, setup.lag);
  const auto has_closed = [&](const Round& round) {
    return round.last_time() < window.closed_before();
  };
  for (const Round& round : open) {
    calibration.close(round, was_closed, window.closed_before());
    if (!has_closed(round)) continue;
    scores.fold(round);
    accuracy.add(round, round.outcomes);
  }
  std::erase_if(open, has_closed);
}

const Round& Progress::issue(Submissions members, Submissions others, const Setup& setup,
                             Irregularities& counts) {
  if (members.origin == latest()) {
    open.pop_back();
  } else if (!open.empty()) {
    finish_latest(setup);
  }
  addition = {};
  for (Round& round : open) round.learn(outcomes, members.origin, window.closed_before());
  Round next;
  next.members = std::move(members);
  next.others = std::move(others);
  next.index_series();
  const std::vector<double> model_scores = scores.score(next, open);
  setup.batch->combine(next, model_scores, *setup.options, counts);
  if (setup.options->calibrate || !setup.options->intervals.empty())
    calibration.calibrate(next, open, window.closed_before(), *setup.options);
  return open.emplace_back(std::move(next));
}

std::vector<double> Progress::latest_outcomes(const Round& round) const {
  std::vector<double> found = round.outcomes;
  std::size_t start = 0;
  for (std::size_t task = 0; task < found.size(); ++task) {
    const Target& target = round.members.tasks[task];
    if (target.time >= window.closed_before())
      found[task] = outcomes.at(target, never, start).value;
  }
  return found;
}

}  // namespace bregot::combining

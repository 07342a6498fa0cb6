#include "src/streams/combine/round.hpp"

#include <utility>

#include "src/streams/combine/large_vector.hpp"

namespace bregot::combining {

/// Finds each model's blame in a task: the mean over the levels of the pinball loss's slope at the
/// forecast, times the model's pull on that forecast.
class Round::Blamer {
 public:
  explicit Blamer(const Round& round) : round_(&round) {}

  /// The tasks that get an outcome lie far apart, and have long left the cache. Unless this is
  /// inlined, GCC drops the call as having no effect.
  [[gnu::always_inline]] void prefetch(std::size_t task) const {
    __builtin_prefetch(&round_->members.of(task, 0).front());
    __builtin_prefetch(&round_->members.of(task, round_->members.models.size() - 1).back());
    __builtin_prefetch(&round_->at(task).front().forecast);
    __builtin_prefetch(&round_->at(task).front().centre);
    __builtin_prefetch(&round_->pull_sizes[task]);
  }

  /// Adds a `share` of each to `blames`.
  void add(std::size_t task, double share, std::span<double> blames) {
    const double outcome = round_->outcomes[task];
    const double pull_size = round_->pull_sizes[task];
    if (std::isnan(outcome) || pull_size == 0) return;
    const std::span<const Combined> issued = round_->at(task);
    round_->list_levels(task, levels_);
    slopes_.clear();
    for (const std::size_t level : levels_)
      slopes_.push_back(static_cast<double>(outcome < issued[level].forecast) -
                        share_of(round_->members.levels[level]));
    room_.resize(levels_.size());
    for (std::size_t model = 0; model < blames.size(); ++model) {
      const std::span<const double> values = round_->members.quantiles(task, model, levels_, room_);
      if (values.empty()) continue;
      double sum = 0;
      for (std::size_t k = 0; k < values.size(); ++k) {
        const Combined& level = issued[levels_[k]];
        sum += slopes_[k] * (clipped(values[k], level.low, level.high) - level.centre);
      }
      blames[model] += share * (sum / (pull_size * static_cast<double>(values.size())));
    }
  }

 private:
  /// Unlike `std::clamp`, it compiles to no branches.
  static double clipped(double value, double low, double high) {
    const double raised = value < low ? low : value;
    return high < raised ? high : raised;
  }

  const Round* round_;
  std::vector<std::size_t> levels_;
  std::vector<double> slopes_, room_;
};

void Round::index_series() {
  const std::span<const Target> tasks = members.tasks;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    last_time_ = std::max(last_time_, tasks[task].time);
    if (task > 0 && tasks[task - 1].series == tasks[task].series) continue;
    series_.push_back(tasks[task].series);
    starts_.push_back(task);
  }
  starts_.push_back(tasks.size());
  blamed_ends_.assign(starts_.begin(), starts_.end() - 1);
  blame_.resize(members.models.size());
  series_blames_.resize(series_.size() * blame_.size());
}

void Round::list_levels(std::size_t task, std::vector<std::size_t>& places) const {
  const std::span<const Combined> levels = at(task);
  places.clear();
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (!std::isnan(levels[level].forecast)) places.push_back(level);
  }
}

void Round::learn(const Outcomes& known, Tick origin, Tick closed_before) {
  if (due_.empty()) {
    due_ = large_vector(outcomes.size(), long_ago);
  } else if (origin < first_due_) {
    return;
  }
  std::vector<Change> changes;
  Tick first_due = never;
  std::size_t start = 0;
  for (std::size_t series = 0; series < series_.size(); ++series) {
    for (std::size_t task = starts_[series], end = starts_[series + 1]; task < end; ++task) {
      if (due_[task] <= origin && look_up(task, known, origin, closed_before, start)) {
        if (changes.empty() || changes.back().series != series)
          changes.push_back({series, task, task});
        changes.back().end = task + 1;
      }
      first_due = std::min(first_due, due_[task]);
    }
  }
  first_due_ = first_due;
  if (!changes.empty()) reblame(changes);
}

bool Round::look_up(std::size_t task, const Outcomes& known, Tick origin, Tick closed_before,
                    std::size_t& start) {
  const Target& target = members.tasks[task];
  const auto [value, next] =
      target.time < closed_before ? Outcomes::Knowledge{} : known.at(target, origin, start);
  due_[task] = next;
  return !std::isnan(value) && std::exchange(outcomes[task], value) != value;
}

void Round::blame_all() {
  std::vector<Change> all(series_.size());
  for (std::size_t series = 0; series < all.size(); ++series)
    all[series] = {series, starts_[series], starts_[series + 1]};
  reblame(all);
}

// A series' tasks are always summed in their order, so that the bits do not depend on the versions
// that came before. Outcomes mostly come in that order too, and the sum then just goes on.
void Round::reblame(std::span<const Change> changes) {
  Blamer blamer(*this);
  for (std::size_t place = 0; place < changes.size(); ++place) {
    blamer.prefetch(changes[std::min(place + 6, changes.size() - 1)].first);
    auto [series, first, end] = changes[place];
    const auto mean = std::span(series_blames_).subspan(series * blame_.size(), blame_.size());
    std::size_t& blamed_end = blamed_ends_[series];
    if (first < blamed_end) {
      std::ranges::fill(mean, 0);
      first = starts_[series];
      end = std::max(end, blamed_end);
    }
    const double share = 1 / static_cast<double>(starts_[series + 1] - starts_[series]);
    for (std::size_t task = first; task < end; ++task) {
      blamer.add(task, share, mean);
      if (!std::isnan(outcomes[task])) blamed_end = task + 1;
    }
  }
  pool_blames();
}

void Round::pool_blames() {
  has_blame_ = true;
  std::ranges::fill(blame_, 0);
  for (std::size_t series = 0; series < series_.size(); ++series) {
    const double share = static_cast<double>(starts_[series + 1] - starts_[series]) /
                         static_cast<double>(outcomes.size());
    const std::span<const double> mean = blame(series);
    for (std::size_t model = 0; model < mean.size(); ++model) blame_[model] += share * mean[model];
  }
}

std::uint64_t Round::hash() const {
  std::uint64_t hash = mix_hash(0, origin());
  for (const Combined& level : combined) {
    if (!std::isnan(level.forecast)) hash = mix_hash(hash, fingerprint(level.forecast));
  }
  for (const double value : calibrated.forecasts) {
    if (!std::isnan(value)) hash = mix_hash(hash, fingerprint(value));
  }
  return hash;
}

}  // namespace bregot::combining

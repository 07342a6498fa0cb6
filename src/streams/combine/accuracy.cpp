#include "src/streams/combine/accuracy.hpp"

namespace bregot::combining {

class Accuracy::TaskScorer {
 public:
  explicit TaskScorer(const Round& round) : round_(&round) {}

  void add(std::size_t task, double outcome, Sums& sums) {
    outcome_ = outcome;
    round_->list_levels(task, places_);
    set_levels();
    const auto loss_of = [&](double detail::CombinedLevel::* member) {
      for (std::size_t k = 0; k < places_.size(); ++k)
        values_[k] = round_->at(task)[places_[k]].*member;
      return loss(values_);
    };
    const bool widened = round_->is_calibrated() && !round_->calibrated.adds_intervals;
    for (std::size_t k = 0; k < places_.size(); ++k) {
      values_[k] =
          widened ? round_->calibrated.at(task)[places_[k]] : round_->at(task)[places_[k]].forecast;
    }
    const double own = loss(values_);
    add_coverage(sums);
    sums.median += {1, own, loss_of(&Combined::median)};
    sums.mean += {1, own, loss_of(&Combined::mean)};
    add_models(round_->members, task, own, sums);

    const Submissions& others = round_->others;
    const auto same_task = place_of(others.tasks, round_->members.tasks[task]);
    if (!same_task) return;
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      const auto place = place_of(others.levels, levels_[k]);
      if (!place) return;
      places_[k] = *place;
    }
    add_models(others, *same_task, own, sums);
  }

 private:
  /// Most tasks have those of the task before.
  void set_levels() {
    const auto level_at = [&](std::size_t place) { return round_->members.levels[place]; };
    if (std::ranges::equal(places_, levels_, {}, level_at)) return;
    levels_.resize(places_.size());
    shares_.resize(places_.size());
    values_.resize(places_.size());
    std::ranges::transform(places_, levels_.begin(), level_at);
    std::ranges::transform(levels_, shares_.begin(), share_of);
  }

  [[nodiscard]] double loss(std::span<const double> values) const {
    double sum = 0;
    for (std::size_t k = 0; k < values.size(); ++k)
      sum += (static_cast<double>(outcome_ < values[k]) - shares_[k]) * (values[k] - outcome_);
    return 2 * sum / static_cast<double>(levels_.size());
  }

  void add_coverage(Sums& sums) const {
    for (std::size_t k = 0; k < percents.size() && levels_.size() > 1; ++k) {
      const Level half = percents[k] * whole_level / 200;
      const auto low = place_of(levels_, middle_level - half);
      const auto high = place_of(levels_, middle_level + half);
      if (!low || !high) continue;
      ++sums.intervals[k];
      sums.covered[k] += values_[*low] <= outcome_ && outcome_ <= values_[*high] ? 1 : 0;
    }
  }

  void add_models(const Submissions& rivals, std::size_t task, double own, Sums& sums) {
    for (std::size_t model = 0, place = 0; model < rivals.models.size(); ++model) {
      const std::span<const double> values = rivals.quantiles(task, model, places_, values_);
      if (!values.empty()) sums.of(rivals.models[model], place) += {1, own, loss(values)};
    }
  }

  const Round* round_;
  double outcome_ = 0;
  std::vector<std::size_t> places_;
  std::vector<Level> levels_;
  std::vector<double> shares_, values_;
};

Accuracy::Comparison& Accuracy::Comparison::operator+=(const Comparison& other) {
  tasks += other.tasks;
  own += other.own;
  rival += other.rival;
  return *this;
}

CombinerScore::Rival Accuracy::Comparison::named(std::string name) const {
  return {std::move(name), tasks, rival / static_cast<double>(tasks),
          tasks > 0 && own == rival ? 1 : own / rival};
}

Accuracy::IntervalSums& Accuracy::IntervalSums::operator+=(const IntervalSums& other) {
  tasks += other.tasks;
  covered += other.covered;
  width += other.width;
  score += other.score;
  return *this;
}

void Accuracy::Intervals::add(const Calibrated& calibrated, std::size_t task, double outcome) {
  const std::span<const double> issued = calibrated.at(task);
  const std::size_t middle = calibrated.uppers.size();
  for (std::size_t k = 0; k < middle && !std::isnan(issued.front()); ++k) {
    const auto [lower, upper] = std::pair(issued[middle - 1 - k], issued[middle + 1 + k]);
    const double beyond = std::max({lower - outcome, outcome - upper, 0.0});
    const double missing = 1 - coverage_of(calibrated.uppers[k]);
    sums[calibrated.uppers[k]] +=
        {1, beyond > 0 ? 0 : 1, upper - lower, upper - lower + 2 * beyond / missing};
  }
}

void Accuracy::Intervals::write(CombinerScore& score) const {
  for (const auto& [upper, its] : sums) {
    const auto tasks = static_cast<double>(its.tasks);
    score.coverage.push_back({percent_of(upper), its.tasks,
                              static_cast<double>(its.covered) / tasks, its.width / tasks,
                              its.score / tasks});
  }
}

inline Accuracy::Comparison& Accuracy::Sums::of(Key model, std::size_t& place) {
  while (place < models.size() && models[place].first < model) ++place;
  if (place == models.size() || models[place].first != model) [[unlikely]]
    models.emplace(models.begin() + static_cast<Index>(place), model, Comparison{});
  return models[place++].second;
}

Accuracy::Sums& Accuracy::Sums::operator+=(const Sums& other) {
  median += other.median;
  mean += other.mean;
  for (std::size_t place = 0; const auto& [model, sums] : other.models) of(model, place) += sums;
  for (std::size_t k = 0; k < percents.size(); ++k) {
    intervals[k] += other.intervals[k];
    covered[k] += other.covered[k];
  }
  return *this;
}

CombinerScore Accuracy::Sums::score(const std::function<std::string(Key)>& model_name) const {
  CombinerScore found;
  found.tasks = median.tasks;
  found.loss = median.own / static_cast<double>(median.tasks);
  found.median = median.named("median");
  found.mean = mean.named("mean");
  for (const auto& [model, sums] : models) found.models.push_back(sums.named(model_name(model)));
  std::ranges::sort(found.models, {}, &CombinerScore::Rival::name);
  for (std::size_t k = 0; k < percents.size(); ++k) {
    if (intervals[k] > 0)
      found.coverage.push_back(
          {static_cast<double>(percents[k]), intervals[k],
           static_cast<double>(covered[k]) / static_cast<double>(intervals[k])});
  }
  return found;
}

void Accuracy::add(const Round& round, std::span<const double> outcomes) {
  tasks_ += std::ssize(outcomes);
  const std::vector<Level>& levels = round.members.levels;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (levels[level] == middle_level) continue;
    for (std::size_t task = 0; task < outcomes.size() && !has_quantiles_; ++task)
      has_quantiles_ = !std::isnan(round.at(task)[level].forecast);
  }
  TaskScorer scorer(round);
  for (std::size_t task = 0; task < outcomes.size(); ++task) {
    if (std::isnan(outcomes[task])) continue;
    const Index horizon = round.members.horizons[task];
    scorer.add(task, outcomes[task], horizons_[horizon]);
    if (round.is_calibrated() && round.calibrated.adds_intervals)
      intervals_.horizons[horizon].add(round.calibrated, task, outcomes[task]);
  }
}

CombinerScores Accuracy::scores(const std::function<std::string(Key)>& model_name) const {
  CombinerScores found;
  found.metric = has_quantiles_ ? "wis" : "mae";
  found.tasks = tasks_;
  Sums all;
  Intervals all_intervals;
  for (const auto& [horizon, sums] : horizons_) {
    all += sums;
    found.by_horizon.push_back(sums.score(model_name));
    found.by_horizon.back().horizon = horizon;
    const auto intervals = intervals_.horizons.find(horizon);
    if (intervals == intervals_.horizons.end()) continue;
    intervals->second.write(found.by_horizon.back());
    for (const auto& [upper, its] : intervals->second.sums) all_intervals.sums[upper] += its;
  }
  found.all = all.score(model_name);
  all_intervals.write(found.all);
  return found;
}

}  // namespace bregot::combining

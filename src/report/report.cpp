#include "bregot/report.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "bregot/rule_table.hpp"
#include "src/report/findings.hpp"
#include "src/report/interval_recorder.hpp"
#include "src/report/page.hpp"
#include "src/report/slices.hpp"

namespace bregot {
namespace report {

std::string Subject::run(std::size_t problem) const {
  if (!runs.empty()) return runs[problem];
  const std::vector<double>& levels = options.levels;
  if (std::ssize(levels) == options.batch) return fmt::format("level {:g}", levels[problem]);
  if (sweep) return fmt::format("budget {:g}", budget(problem));
  if (levels.empty()) return fmt::format("run {}", problem + 1);
  return fmt::format("run {}, level {:g}", problem / levels.size() + 1,
                     levels[problem % levels.size()]);
}

namespace {

using detail::require;

constexpr std::size_t samples_among_several = 160;
constexpr Index scratch_cells = Index{1} << 17;
constexpr std::size_t most_label_bytes = 60;
constexpr double least_visible_weight = 1e-5;

/// A run that gets charts, and its rounds since the last sample.
struct Track {
  std::size_t problem = 0;
  Index round = -1;  // Until the aggregator has been seen.
  std::string label{};
  Span span{};
  std::vector<double> weights{};  // Summed.

  template <Precision Real>
  void add(const Real* played, Index stride, std::span<const double> criteria) {
    const auto weight = [&](std::size_t i) { return played[static_cast<Index>(i) * stride]; };
    ++round;
    span.recorded = true;
    std::size_t first = 0;
    while (first < weights.size() && weight(first) == 0) ++first;
    if (first == weights.size()) return;  // An idle or skipped round.
    ++span.played;
    for (std::size_t i = first; i < weights.size(); ++i) weights[i] += weight(i);
    if (criteria.empty()) return;
    double spend = 0;
    for (std::size_t i = first; i < weights.size(); ++i) spend += weight(i) * criteria[i];
    span.spend += spend;
    span.most_spend = std::fmax(span.most_spend, spend);
  }

  Span close() {
    double size = 0;
    double squares = 0;
    for (const double weight : weights) {
      span.mass += weight;
      size += std::abs(weight);
      squares += weight * weight;
    }
    if (squares > 0) span.effective = size * size / squares * static_cast<double>(span.played);
    span.weights = leading(weights.size(), kept_weights, [&](std::size_t i) {
      return std::abs(weights[i]) > least_visible_weight * size ? std::abs(weights[i]) : unknown;
    });
    for (Entry& entry : span.weights) entry.value = weights[entry.learner];
    std::ranges::fill(weights, 0);
    return std::exchange(span, {});
  }
};

/// Spread over a sweep or the levels, and otherwise the first.
std::vector<std::size_t> runs_to_chart(const Subject& subject) {
  const auto batch = static_cast<std::size_t>(subject.options.batch);
  const bool ordered = subject.sweep || !subject.options.levels.empty();
  return evenly_spaced(ordered ? batch : std::min(batch, most_charted_runs), most_charted_runs);
}

template <Precision Real>
Index rounds_in(const Feedback<Real>& rounds) {
  const View<const Real>& values = rounds.values.given() ? rounds.values : rounds.drawn;
  return values.given() ? values.layout().extent(0) : 0;
}

}  // namespace
}  // namespace report

using namespace report;

struct Report::State {
  Subject subject;
  std::vector<Track> tracks{};
  std::vector<History> histories{};  // One for each track.

  void chart(std::size_t problem, History history) {
    history.capacity = subject.options.batch == 1 ? most_samples : samples_among_several;
    tracks.push_back({problem});
    histories.push_back(std::move(history));
  }

  /// How many there are; 0 until anything tells.
  [[nodiscard]] std::size_t learners() const {
    return std::max(
        {subject.learners.size(), subject.options.criteria.size(), tracks.front().weights.size()});
  }

  /// Puts the runs of `smaller` in place of the first here. The learners that it lacks have slept,
  /// and so have paid what the mixture did.
  void take_over(State& smaller, std::size_t count) {
    const std::size_t known = smaller.learners();
    const std::vector<Track> fresh = std::exchange(tracks, {});
    histories.clear();
    for (std::size_t i = 0; i < smaller.tracks.size(); ++i) {
      History& history = smaller.histories[i];
      history.name = subject.run(smaller.tracks[i].problem);
      for (Sample& old : history.samples) {
        for (std::size_t k = known; known > 0 && k < count && old.losses.size() < kept_losses; ++k)
          old.losses.push_back({k, old.loss});
      }
      chart(smaller.tracks[i].problem, std::move(history));
      tracks.back() = std::move(smaller.tracks[i]);
      tracks.back().weights.resize(count);
    }
    for (const Track& track : fresh) {
      if (std::cmp_less(track.problem, smaller.subject.options.batch)) continue;
      if (tracks.size() < fresh.size()) chart(track.problem, {subject.run(track.problem)});
    }
  }

  template <Precision Real>
  Sample sample(Aggregator<Real>& mix, Track& track) const {
    const Account account = mix.account(static_cast<Index>(track.problem));
    const std::vector<double> losses = mix.learner_losses(static_cast<Index>(track.problem));
    const double budget = subject.budget(track.problem);
    std::vector<Entry> best = leading(losses.size(), kept_losses, [&](std::size_t i) {
      return !std::isnan(budget) && subject.options.criteria[i] > budget ? unknown : -losses[i];
    });
    for (Entry& entry : best) entry.value = -entry.value;
    track.round = account.rounds;
    std::array<Coverage, kept_intervals> coverage{};
    for (std::size_t place = 0; const std::size_t k : charted_intervals(account.intervals.size())) {
      coverage.at(place++) = {static_cast<double>(account.intervals[k].rounds),
                              static_cast<double>(account.intervals[k].covered)};
    }
    return {.round = account.rounds,
            .learned = learned(account),
            .label = shortened(std::exchange(track.label, {}), most_label_bytes),
            .loss = loss_of(account),
            .uniform_loss = account.uniform_loss,
            .regret = account.regret,
            .bound = account.regret_bound.value_or(unknown),
            .losses = std::move(best),
            .span = track.close(),
            .uncorrected_loss = account.uncorrected_loss.value_or(unknown),
            .coverage = coverage};
  }

  /// Checks that `mix` is what the options describe, and takes the first samples.
  template <Precision Real>
  void meet(Aggregator<Real>& mix) {
    const auto learners = static_cast<std::size_t>(mix.learners());
    require(mix.batch() == subject.options.batch,
            "the report is for a batch of {}, but the aggregator's is {}", subject.options.batch,
            mix.batch());
    for (const std::size_t known : {subject.learners.size(), subject.options.criteria.size(),
                                    tracks.front().weights.size()}) {
      require(known == 0 || known == learners,
              "the report is for {} learners, but the aggregator has {}", known, learners);
    }
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      if (tracks[i].round >= 0) continue;
      // A history loaded without names may be of more learners.
      const auto foreign = [&](const Entry& entry) { return entry.learner >= learners; };
      if (std::ranges::any_of(histories[i].samples, [&](const Sample& old) {
            return std::ranges::any_of(old.losses, foreign) ||
                   std::ranges::any_of(old.span.weights, foreign);
          })) {
        histories[i].samples.clear();
      }
      tracks[i].weights.resize(learners);
      histories[i].chart_intervals(mix.options().intervals);
      histories[i].resume(sample(mix, tracks[i]));
    }
  }

  template <Precision Real>
  void catch_up(Aggregator<Real>& mix) {
    meet(mix);
    for (std::size_t i = 0; i < tracks.size(); ++i) histories[i].add(sample(mix, tracks[i]));
  }
};

Report::Report(const AggregatorOptions& options, std::vector<std::string> learners,
               std::vector<std::string> runs) {
  require(options.batch > 0, "the batch must be positive, not {}", options.batch);
  require(runs.empty() || std::ssize(runs) == options.batch,
          "there are {} names for a batch of {} runs", runs.size(), options.batch);
  require(options.budgets.size() < 2 || std::ssize(options.budgets) == options.batch,
          "there are {} budgets for a batch of {} runs", options.budgets.size(), options.batch);
  require(options.budgets.empty() || !options.criteria.empty(), "a budget needs criteria");
  state_ = std::make_unique<State>(Subject{options, std::move(learners), std::move(runs)});
  state_->subject.options.prior = std::vector<double>();
  const std::set budgets(options.budgets.begin(), options.budgets.end());
  state_->subject.sweep = budgets.size() > 1 && budgets.size() == options.budgets.size();
  for (const std::size_t problem : runs_to_chart(state_->subject)) {
    state_->chart(problem, {state_->subject.run(problem)});
  }
}

Report::Report(Report&&) noexcept = default;
Report& Report::operator=(Report&&) noexcept = default;
Report::~Report() = default;

template <Precision Real>
void Report::replay(Aggregator<Real>& mix, const Feedback<Real>& rounds, const Trace<Real>& trace,
                    const RoundLabels& labels) {
  State& state = *state_;
  const Index total = rounds_in(rounds);
  const Index batch = mix.batch();
  const View<const Index>& given = rounds.lengths;
  require(trace.weights.device() == Device::cpu && given.device() == Device::cpu,
          "a report needs the lengths and the trace of the weights in host memory");
  require(!given.given() || (given.layout().rank() == 1 && given.layout().size() == batch),
          "the lengths must be {} values, one for each problem", batch);
  state.meet(mix);
  if (total == 0) return mix.replay(rounds, trace);

  const auto length = [&](std::size_t problem) {
    if (!given.given()) return total;
    return std::min(total, given.data()[static_cast<Index>(problem) * given.layout().stride(0)]);
  };
  const Index intervals = std::ssize(mix.options().intervals);
  const Index cells = (trace.weights.given() ? 0 : mix.learners()) + 2 * intervals;
  const Index room = cells == 0 ? total : std::max<Index>(scratch_cells / batch / cells, 1);
  IntervalRecorder<Real> recorder(mix);
  std::vector<Real> scratch;
  std::vector<Index> lengths(given.given() ? static_cast<std::size_t>(batch) : 0);
  HeldError error;
  for (Slice slice{0, 0, total}; slice.first < total; slice.first += slice.count) {
    slice.count = std::min(room, total - slice.first);
    for (std::size_t i = 0; i < state.tracks.size(); ++i) {
      if (length(state.tracks[i].problem) <= slice.first) continue;
      slice.count = std::min(slice.count, state.histories[i].until_sample(state.tracks[i].round));
    }
    for (std::size_t problem = 0; problem < lengths.size(); ++problem) {
      lengths[problem] = std::max<Index>(length(problem), slice.first) - slice.first;
    }
    Feedback<Real> part = {slice.of("values", rounds.values), slice.of("targets", rounds.targets),
                           slice.of("wakefulness values", rounds.awake),
                           slice.of("drawn values", rounds.drawn)};
    if (given.given()) part.lengths = lengths;
    Trace<Real> played = {slice.of("traced losses", trace.mixture_loss),
                          slice.of("traced forecasts", trace.forecasts),
                          slice.of("traced draws", trace.draws),
                          slice.of("traced weights", trace.weights),
                          slice.of("traced lower ends", trace.lower),
                          slice.of("traced upper ends", trace.upper),
                          slice.of("traced corrections", trace.corrections)};
    if (!played.weights.given()) {
      scratch.resize(static_cast<std::size_t>(slice.count * batch * mix.learners()));
      played.weights = view(scratch, {slice.count, batch, mix.learners()});
    }
    if (intervals > 0) recorder.complete(played, slice.count);
    error.run([&] { mix.replay(part, played); });

    const Layout& layout = played.weights.layout();
    for (std::size_t i = 0; i < state.tracks.size(); ++i) {
      Track& track = state.tracks[i];
      const auto problem = static_cast<Index>(track.problem);
      const Index end = std::min(slice.first + slice.count, length(track.problem));
      if (end <= slice.first) continue;
      for (Index row = 0; row < end - slice.first; ++row) {
        track.add(played.weights.data() + row * layout.stride(0) + problem * layout.stride(1),
                  layout.stride(layout.rank() - 1), state.subject.options.criteria);
        if (intervals == 0 || length(track.problem) - (slice.first + row) > kept_rounds) continue;
        Issued issued = recorder.read(part, played, row, problem);
        issued.round = track.round;
        if (labels) issued.label = shortened(labels(slice.first + row, problem), most_label_bytes);
        state.histories[i].add(std::move(issued));
      }
      const bool due = track.round % state.histories[i].stride == 0;
      if (due || end == length(track.problem)) track.label = labels ? labels(end - 1, problem) : "";
      if (due) state.histories[i].add(state.sample(mix, track));
    }
  }
  error.raise();
}

template <Precision Real>
void Report::follow(const Aggregator<Real>& mix, std::vector<std::string> learners,
                    std::vector<std::string> runs) {
  const auto count = static_cast<std::size_t>(mix.learners());
  const std::size_t known = state_->learners();
  const Index batch = state_->subject.options.batch;
  require(count >= known && mix.batch() >= batch,
          "the aggregator has fewer learners or problems than the report");
  if ((count == known || known == 0) && mix.batch() == batch) return;
  require(learners.empty() || learners.size() == count, "there are {} names for {} learners",
          learners.size(), count);
  Report larger(mix.options(), std::move(learners), std::move(runs));
  larger.state_->take_over(*state_, count);
  *this = std::move(larger);
}

template <Precision Real>
std::string Report::html(Aggregator<Real>& mix, const ReportText& text) {
  State& state = *state_;
  state.catch_up(mix);
  const Findings findings{state.subject, text, mix.accounts(),
                          rule_info(mix.rule()).traits.ranks_forecasts};
  const std::vector<Real> weights = mix.weights().to_vector();
  const bool several = mix.batch() > 1;
  std::string body;
  for (std::size_t i = 0; i < state.tracks.size(); ++i) {
    const auto problem = static_cast<Index>(state.tracks[i].problem);
    const auto first = weights.begin() + problem * mix.learners();
    ChartedRun run{state.tracks[i].problem,
                   state.histories[i].samples,
                   {first, first + mix.learners()},
                   mix.learner_losses(problem)};
    run.coloured = coloured_learners(findings.accounts[run.problem], run);
    if (several && i == 0) body = overview(findings, run);
    const std::string section = run_section(findings, run, state.histories[i]);
    body += several ? folded(state.histories[i].name, section, i == 0) : section;
  }
  const Index rounds = std::ranges::max(findings.accounts, {}, &Account::rounds).rounds;
  const bool even = std::ranges::min(findings.accounts, {}, &Account::rounds).rounds == rounds;
  return page(text,
              fmt::format("{}, {}{}{}", counted(static_cast<double>(mix.learners()), "learner"),
                          several ? counted(static_cast<double>(mix.batch()), "run") + " of " : "",
                          even ? "" : "up to ", counted(static_cast<double>(rounds), "round")),
              body);
}

template <Precision Real>
std::vector<std::byte> Report::save(Aggregator<Real>& mix) {
  state_->catch_up(mix);
  return to_bytes(state_->histories, state_->subject.learners);
}

void Report::load(std::span<const std::byte> history) {
  State& state = *state_;
  std::vector<History> saved = from_bytes(history, state.subject.learners);
  // Runs that have a history keep their charts, wherever they now stand in the batch.
  const auto batch = static_cast<std::size_t>(state.subject.options.batch);
  std::vector<std::pair<std::size_t, History>> chosen;
  const auto choose = [&](std::size_t problem, History& its) {
    if (chosen.size() == state.tracks.size()) return;
    if (std::ranges::any_of(chosen, [&](const auto& run) { return run.first == problem; })) return;
    chosen.emplace_back(problem, std::move(its));
  };
  for (std::size_t problem = 0; problem < batch && !saved.empty(); ++problem) {
    const auto found = std::ranges::find(saved, state.subject.run(problem), &History::name);
    if (found == saved.end()) continue;
    choose(problem, *found);
    saved.erase(found);
  }
  for (const std::size_t problem : runs_to_chart(state.subject)) {
    History fresh{state.subject.run(problem)};
    choose(problem, fresh);
  }
  std::ranges::sort(chosen, {}, [](const auto& run) { return run.first; });
  state.tracks.clear();
  state.histories.clear();
  for (auto& [problem, its] : chosen) state.chart(problem, std::move(its));
}

template void Report::replay(Aggregator<float>&, const Feedback<float>&, const Trace<float>&,
                             const RoundLabels&);
template void Report::replay(Aggregator<double>&, const Feedback<double>&, const Trace<double>&,
                             const RoundLabels&);
template void Report::follow(const Aggregator<float>&, std::vector<std::string>,
                             std::vector<std::string>);
template void Report::follow(const Aggregator<double>&, std::vector<std::string>,
                             std::vector<std::string>);
template std::string Report::html(Aggregator<float>&, const ReportText&);
template std::string Report::html(Aggregator<double>&, const ReportText&);
template std::vector<std::byte> Report::save(Aggregator<float>&);
template std::vector<std::byte> Report::save(Aggregator<double>&);

}  // namespace bregot

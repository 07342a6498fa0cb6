#include "bregot/ensemble.hpp"

#include "bregot/rule_table.hpp"
#include "src/core/access.hpp"
#include "src/models/learners/posterior.hpp"
#include "src/models/learners/set_data.hpp"

namespace bregot {

using namespace detail;

namespace {

AggregatorOptions with_loss(AggregatorOptions options, bool multiclass) {
  require(!multiclass || !options.loss,
          "multiclass models have the log loss, so they cannot take {}",
          options.loss.value_or(Loss()).name());
  if (!multiclass) options.loss = options.loss.value_or(square_loss());
  return options;
}

/// `count` rounds of a trace from `first`.
template <class T>
View<T> part_of(const View<T>& whole, Index first, Index count) {
  if (!whole.given()) return {};
  const Layout& layout = whole.layout();
  const auto rank = static_cast<std::size_t>(layout.rank());
  const Triple extents{count, layout.extent(1), layout.extent(2)};
  const Triple strides{layout.stride(0), layout.stride(1), layout.stride(2)};
  return {whole.data() + first * strides[0],
          Layout::of({extents.data(), rank}, {strides.data(), rank}), whole.device()};
}

/// Puts off the report of bad data until every tile is done and its statuses are explained.
class Held {
 public:
  explicit Held(StatusLog& status_log) : status_log_(&status_log) { status_log.hold(true); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { status_log_->hold(false); }

 private:
  StatusLog* status_log_;
};

}  // namespace

template <Precision Real>
struct [[gnu::visibility("hidden")]] Ensemble<Real>::State {
  State(const LearnerSet<Real>& learners, Aggregator<Real>&& aggregator)
      : set(learners),
        plan(set.data_->plan),
        mix(std::move(aggregator)),
        status_log(StatusLog::of(mix.weights())),
        evaluator(status_log.backend(), plan),
        posterior(status_log.backend(), evaluator, mix.batch()),
        class_mixtures(status_log.backend(), posterior.most_rows() * mix.batch()) {
    static_assert(max_levels == LearnerJob<Real>::most_levels);
    mix.allow_missing(false);  // Here NaN stands for a bad feature.
    mix.fix_sizes();
    evaluator.job.status_arrays = status_log.log();
  }

  [[nodiscard]] bool multiclass() const { return plan.classes > 1; }

  /// Leaves the learners' forecasts in the tile, and mixes them, which reports any bad data.
  Result<Real> play(const View<const Real>& features) {
    LearnerJob<Real>& job = evaluator.job;
    const Operand<const Real> input = evaluator.features(features, false);
    job.finish = forecast_finish(plan);
    evaluator.in_tiles(1, input, Binding{Operand<const Real>(), job.labels}, [](Index) {});
    const Result<Real> mixture = mix.forecast(evaluator.values());
    evaluator.run(SetStep::explain, mix.batch());
    played = true;
    return mixture;
  }

  void predict(const View<const Real>& features, const View<Real>& mixtures) {
    const Operand<const Real> input = evaluator.features(features, true);
    const Index rounds = input.placement.extents[round_axis];
    require(mixtures.given(), "mixtures: the table for them is missing");
    const std::initializer_list<Axes> numbers{{round_axis}, {round_axis, problem_axis}};
    const std::initializer_list<Axes> rows{{round_axis, learner_axis},
                                           {round_axis, problem_axis, learner_axis}};
    const Operand output(status_log.backend(), mixtures, multiclass() ? rows : numbers,
                         {rounds, mix.batch(), plan.classes}, "mixtures",
                         {"rounds", "batch", "classes"});

    const Real* const weights = multiclass() ? mix.weights().data() : nullptr;
    evaluator.job.finish = forecast_finish(plan);
    played = false;
    Table<Real> part;
    evaluator.in_tiles(rounds, input, Binding{output, part},
                       [&](Index first) { predict_tile(weights, part, first); });
    if (output.data != nullptr && output.device == Device::cpu) status_log.check();
  }

  void predict_tile(const Real* weights, const Table<Real>& output, Index first_row) {
    const Index rows = evaluator.job.rows;
    const Device device = status_log.backend().device();
    const Held held(status_log);
    if (!multiclass()) {
      const auto layout =
          Layout::strided({rows, mix.batch()}, {output.round_stride, output.problem_stride});
      const std::array ahead{mix.options().delay + first_row};
      mix.predict(evaluator.values(), {output.data, layout, device}, {},
                  mix.options().block > 1 ? View<const Index>(ahead) : View<const Index>());
    }
    for (Index first = 0; multiclass() && first < rows; first += posterior.most_rows()) {
      const Index count = std::min(posterior.most_rows(), rows - first);
      mix.predict(part_of(evaluator.values(), first, count),
                  {class_mixtures.data(), {count, mix.batch()}, device});
      Table<Real> part = output;
      part.data = &output.at(first, 0);
      posterior.probabilities(weights, class_mixtures.data(), first, count, part);
    }
    evaluator.run(SetStep::explain, mix.batch());
  }

  /// Checks all of a trace before the first tile changes anything. True if any is in host memory.
  [[nodiscard]] bool check_trace(const Trace<Real>& trace, Index rounds) const {
    require(!multiclass() || !trace.forecasts.given(),
            "trace.forecasts: multiclass models forecast no single number");
    require(!trace.lower.given() && !trace.upper.given() && !trace.corrections.given(),
            "trace: an ensemble has neither intervals nor corrections");
    const auto on_host = [&](const auto& view, std::initializer_list<Axes> shapes,
                             std::string_view name) {
      const Operand operand(status_log.backend(), view, shapes,
                            {rounds, mix.batch(), plan.learners}, name);
      return operand.data != nullptr && operand.device == Device::cpu;
    };
    const std::initializer_list<Axes> each{{round_axis}, {round_axis, problem_axis}};
    const std::array found{
        on_host(trace.mixture_loss, each, "trace.mixture_loss"),
        on_host(trace.forecasts, each, "trace.forecasts"),
        on_host(trace.draws, each, "trace.draws"),
        on_host(trace.weights,
                {{round_axis, learner_axis}, {round_axis, problem_axis, learner_axis}},
                "trace.weights")};
    return std::ranges::count(found, true) > 0;
  }

  void learn(const Examples<Real>& examples, const Trace<Real>& trace, bool replay) {
    const bool again = !replay && !examples.features.given();
    require(!again || played, "features: they are missing, and none were played in this round");
    const Operand<const Real> input =
        again ? Operand<const Real>() : evaluator.features(examples.features, replay);
    const Index rounds = input.placement.extents[round_axis];
    require(examples.targets.given(), "targets: they are missing");
    const Operand targets(status_log.backend(), examples.targets, {{round_axis}}, {rounds, 1, 1},
                          "targets");
    const bool complete = check_trace(trace, rounds);

    LearnerJob<Real>& job = evaluator.job;
    job.finish = multiclass() ? Finish::log_loss : forecast_finish(plan);
    played = false;
    evaluator.in_tiles(rounds, input, Binding{targets, job.labels},
                       [&](Index first) { learn_tile(trace, first); });
    if (complete) status_log.check();
  }

  void learn_tile(const Trace<Real>& trace, Index first) {
    const LearnerJob<Real>& job = evaluator.job;
    Feedback<Real> feedback{.values = evaluator.values()};
    if (!multiclass()) {
      feedback.targets = {job.labels.data, Layout::strided({job.rows}, {job.labels.round_stride}),
                          status_log.backend().device()};
    }
    const Held held(status_log);
    mix.replay(feedback, {.mixture_loss = part_of(trace.mixture_loss, first, job.rows),
                          .forecasts = part_of(trace.forecasts, first, job.rows),
                          .draws = part_of(trace.draws, first, job.rows),
                          .weights = part_of(trace.weights, first, job.rows)});
    evaluator.run(SetStep::explain, mix.batch());
  }

  LearnerSet<Real> set;
  const SetPlan<Real>& plan;
  Aggregator<Real> mix;
  StatusLog& status_log;  // The aggregator's.
  Evaluator<Real> evaluator;
  Posterior<Real> posterior;
  Buffer<Real> class_mixtures;  // Of the first class, which tell the rows with bad data.
  bool played = false;          // The tile holds this round's forecasts.
};

template <Precision Real>
Ensemble<Real>::Ensemble(const LearnerSet<Real>& set, const Rule& rule,
                         const AggregatorOptions& options)
    : Ensemble(set, Aggregator<Real>(set.data_->context, set.data_->plan.learners, rule,
                                     with_loss(options, set.data_->plan.classes > 1))) {}

template <Precision Real>
Ensemble<Real>::Ensemble(const LearnerSet<Real>& set, Aggregator<Real>&& aggregator) {
  require(aggregator.learners() == set.data_->plan.learners,
          "the aggregator has {} learners, but the set has {}", aggregator.learners(),
          set.data_->plan.learners);
  require(
      &StatusLog::of(aggregator.weights()).backend() == Access::backend(set.data_->context).get(),
      "the aggregator and the set must be made on the same context");
  require(aggregator.options().intervals.empty() && !aggregator.options().debias,
          "an ensemble has neither `interval` nor `debias`; it has the quantiles of its learners");
  state_ = std::make_unique<State>(set, std::move(aggregator));
}

template <Precision Real>
Ensemble<Real>::Ensemble(Ensemble&&) noexcept = default;
template <Precision Real>
Ensemble<Real>& Ensemble<Real>::operator=(Ensemble&&) noexcept = default;
template <Precision Real>
Ensemble<Real>::~Ensemble() = default;

template <Precision Real>
const LearnerSet<Real>& Ensemble<Real>::set() const noexcept {
  return state_->set;
}

template <Precision Real>
Aggregator<Real>& Ensemble<Real>::aggregator() noexcept {
  return state_->mix;
}

template <Precision Real>
Result<Real> Ensemble<Real>::forecast(View<const Real> features) {
  require(!state_->multiclass(), "forecast: multiclass models have probabilities instead");
  return state_->play(features);
}

template <Precision Real>
Result<Real> Ensemble<Real>::probabilities(View<const Real> features) {
  State& state = *state_;
  require(state.multiclass(), "probabilities: only multiclass models have them; use forecast");
  const Real* mixture = state.play(features).data();
  return state.status_log.result(state.posterior.probabilities(state.mix.weights().data(), mixture),
                                 {state.mix.batch(), state.plan.classes});
}

template <Precision Real>
Result<Real> Ensemble<Real>::quantiles(View<const Real> features, std::span<const double> levels) {
  State& state = *state_;
  require(!state.multiclass(), "quantiles: multiclass models have probabilities instead");
  require(!levels.empty() && std::ssize(levels) <= max_levels,
          "quantiles: there must be 1 to {} levels, not {}", max_levels, levels.size());
  for (const double level : levels) {
    require(level >= 0 && level <= 1, "quantiles: the level {} is not between 0 and 1", level);
  }
  const Real* mixture = state.play(features).data();
  return state.status_log.result(
      state.posterior.quantiles(state.mix.weights().data(), mixture, levels),
      {state.mix.batch(), std::ssize(levels)});
}

template <Precision Real>
void Ensemble<Real>::predict(View<const Real> features, View<Real> mixtures) {
  state_->predict(features, mixtures);
}

template <Precision Real>
void Ensemble<Real>::update(const Examples<Real>& round) {
  state_->learn(round, {}, false);
}

template <Precision Real>
void Ensemble<Real>::replay(const Examples<Real>& rounds, const Trace<Real>& trace) {
  state_->learn(rounds, trace, true);
}

template <Precision Real>
Result<Real> Ensemble<Real>::posterior_mean() {
  State& state = *state_;
  require(state.plan.kind == SetKind::dense,
          "posterior_mean: stumps and sparse models have no vector of parameters");
  const RuleInfo& rule = rule_info(state.mix.rule());
  require(!rule.traits.ranks_forecasts,
          "posterior_mean: the weights of {} depend on the features, so no one model forecasts as "
          "it does",
          rule.name);
  const Index batch = state.mix.batch();
  return state.status_log.result(state.posterior.mean(state.mix.weights().data()),
                                 state.multiclass()
                                     ? Layout{batch, state.plan.classes, state.plan.depth}
                                     : Layout{batch, state.plan.depth});
}

template <Precision Real>
Result<Real> Ensemble<Real>::effective_sample_size() {
  State& state = *state_;
  return state.status_log.result(state.posterior.sample_size(state.mix.weights().data()),
                                 {state.mix.batch()});
}

template class Ensemble<float>;
template class Ensemble<double>;

}  // namespace bregot

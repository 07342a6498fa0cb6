#include "bregot/aggregator.hpp"

#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
#include "src/core/staging.hpp"
#include "src/core/status_log.hpp"
#include "src/models/aggregator_fields.hpp"
#include "src/models/aggregator_growth.hpp"
#include "src/models/open_draws.hpp"
#include "src/rules/footprint.hpp"
#include "src/rules/pipeline.hpp"
#include "src/solvers/price_relatives.hpp"

namespace bregot {

using namespace detail;

template <Precision Real>
struct [[gnu::visibility("hidden")]] Aggregator<Real>::State {
  State(Context on, Index size, Request asked, RuleConfiguration resolved)
      : context(std::move(on)),
        request(std::move(asked)),
        configuration(std::move(resolved)),
        learners(size),
        problems(request.options.batch),
        backend(Access::backend(context)),
        status_log(*backend, problems, request.options.on_bad_data, false),
        intervals(std::ssize(request.options.intervals)),
        pipeline(make(configuration)),
        // Values, wakefulness and traced weights; two inputs, two traced numbers, a draw, a
        // length and a learner; the intervals' ends and a correction.
        staging(*backend, problems * (3 * learners + 2 * intervals + 11) * Index{sizeof(Real)}),
        played(*backend, problems * learners),
        forecasts(*backend, problems),
        ends(*backend, problems * intervals * 2),
        draws(*backend, problems) {
    allow_missing(request.options.allow_missing);
    if (configuration.custom != nullptr) keep(*configuration.custom);
    staging.keep_launches_short(
        problems, footprint(configuration, learners, request.options, single).working);
  }

  [[nodiscard]] Pipeline<Real> make(const RuleConfiguration& rule) const {
    return {{*backend, learners, request.options, status_log.log()}, rule};
  }

  /// The caller's is gone once the constructor returns.
  void keep(const CustomMaths& given) {
    custom_parameters.assign(given.parameters.begin(), given.parameters.end());
    custom = given;
    custom.parameters = custom_parameters;
    configuration.custom = &custom;
  }

  void allow_missing(bool allowed) {
    AggregatorOptions& options = request.options;
    options.allow_missing = allowed;
    const bool late_budget =
        !options.budgets.empty() && DelaySchedule{options.delay, options.block}.lags();
    sleeps_when_playing = allowed && !options.bandit;
    sleeps_when_learning = sleeps_when_playing && !late_budget;
    status_log.name_missing(allowed && !sleeps_when_learning);
  }

  /// A value for each learner, in one round or in each round of a replay.
  [[nodiscard]] Operand<const Real> by_learner(const View<const Real>& view, Index rounds,
                                               bool replay, std::string_view name) const {
    const Triple sizes{rounds, problems, learners};
    if (!replay) {
      return {*backend, view, {{learner_axis}, {problem_axis, learner_axis}}, sizes, name};
    }
    return {*backend,
            view,
            {{round_axis, learner_axis}, {round_axis, problem_axis, learner_axis}},
            sizes,
            name};
  }

  /// One end of each interval in each round.
  [[nodiscard]] Operand<Real> by_interval(const View<Real>& view, Index rounds,
                                          std::string_view name) const {
    if (!view.given()) return {};
    require(intervals > 0, "{}: it needs the option intervals", name);
    const std::initializer_list<Axes> several{{round_axis, learner_axis},
                                              {round_axis, problem_axis, learner_axis}};
    const std::initializer_list<Axes> one{
        {round_axis}, {round_axis, problem_axis}, {round_axis, problem_axis, learner_axis}};
    return {*backend,
            view,
            intervals > 1 ? several : one,
            {rounds, problems, intervals},
            name,
            {"rounds", "batch", "intervals"}};
  }

  [[nodiscard]] Operand<Real> corrections(const View<Real>& view, Index rounds,
                                          std::string_view name) const {
    require(!view.given() || request.options.debias, "{}: it needs the option debias", name);
    return {
        *backend, view, {{round_axis}, {round_axis, problem_axis}}, {rounds, problems, 1}, name};
  }

  [[nodiscard]] Operand<const Index> rounds_ahead(const View<const Index>& view) const {
    const Operand ahead(*backend, view, {{problem_axis}}, {1, problems, 1}, "ahead");
    if (ahead.data == nullptr || ahead.device != Device::cpu) return ahead;
    for (Index problem = 0; problem < ahead.placement.extents[problem_axis]; ++problem) {
      const Index count = ahead.table().at(0, problem);
      require(count >= 0, "ahead: it counts rounds, so it cannot be {}", count);
    }
    return ahead;
  }

  /// Plays one round into `call`'s forecasts or `tables`' ends, without learning.
  void forecast(Rounds<Real>& call, CalibrationTables<Real>& tables, const View<const Real>& values,
                const View<const Real>& awake, const View<const Index>& ahead) {
    const AggregatorOptions& options = request.options;
    require(values.given(), "forecasts: they are missing");
    tables.knows_place = ahead.given() || options.block == 1;
    require(tables.knows_place || (intervals == 0 && !options.debias),
            "ahead: with blocks, say how many rounds come before this one and have no target yet; "
            "or give the whole block to predict");
    call.rounds = 1;
    call.allow_missing = sleeps_when_playing;
    staging.in_tiles(
        round_axis, 1, [&](Index) { pipeline.run(call, tables); },
        Binding{by_learner(values, 1, false, "forecasts"), call.values},
        Binding{by_learner(awake, 1, false, "awake"), call.awake},
        Binding{rounds_ahead(ahead), tables.ahead});
  }

  /// Plays the coming round into the traced weights or draws, without learning.
  void play(Rounds<Real>& call, const View<const Real>& values, const View<const Real>& awake) {
    call.rounds = 1;
    call.allow_missing = sleeps_when_playing;
    staging.in_tiles(
        round_axis, 1, [&](Index) { pipeline.run(call); },
        Binding{by_learner(values, 1, false, "forecasts"), call.values},
        Binding{by_learner(awake, 1, false, "awake"), call.awake});
  }

  void predict(const View<const Real>& values, const ForecastOutput<Real>& wanted,
               const View<const Real>& awake, const View<const Index>& ahead) {
    require(values.given(), "forecasts: they are missing");
    require(wanted.forecasts.given() || wanted.lower.given() || wanted.upper.given() ||
                wanted.corrections.given(),
            "mixtures: the table for them is missing");
    Rounds<Real> call;
    CalibrationTables<Real> tables;
    call.allow_missing = sleeps_when_playing;
    const Index rounds = values.layout().extent(0);
    const Binding rows{by_learner(values, rounds, true, "forecasts"), call.values};
    const Operand output(*backend, wanted.forecasts, {{round_axis}, {round_axis, problem_axis}},
                         {rounds, problems, learners}, "mixtures");
    const auto run = [&](Index count) {
      call.rounds = count;
      pipeline.run(call, tables);
      call.first_round += count;
    };
    if (staging.in_tiles(
            round_axis, rounds, run, rows,
            Binding{by_learner(awake, rounds, true, "awake"), call.awake},
            Binding{rounds_ahead(ahead), tables.ahead}, Binding{output, call.traced_forecasts},
            Binding{by_interval(wanted.lower, rounds, "lower"), tables.lower},
            Binding{by_interval(wanted.upper, rounds, "upper"), tables.upper},
            Binding{corrections(wanted.corrections, rounds, "corrections"), tables.corrections})) {
      status_log.check();
    }
  }

  /// Whose value a bandit's feedback is. Left out, the round draws as `draw` does.
  [[nodiscard]] View<const Index> drawn_learner(const Feedback<Real>& feedback, bool replay) const {
    if (feedback.learner.given()) {
      require(feedback.drawn.given(), "learner: it says whose value `drawn` is, so it needs that");
      require(!replay, "learner: a replay draws for itself; call update for each round");
      require(feedback.learner.layout().size() == problems,
              "learner: each of the {} problems needs one", problems);
      return feedback.learner;
    }
    if (replay || !feedback.drawn.given()) return {};
    open_draws.require_clear(feedback.awake.given());
    if (!open_draws.single()) return {};
    return {draws.data(), {problems}, backend->device()};
  }

  void learn(const Feedback<Real>& feedback, const Trace<Real>& trace, bool replay) {
    Rounds<Real> call;
    CalibrationTables<Real> tables;
    call.learn = true;
    call.allow_missing = sleeps_when_learning;
    const bool drawn = feedback.drawn.given();
    require(!drawn || request.options.bandit,
            "drawn: only an aggregator with the option bandit takes it");
    require(!drawn || !feedback.values.given(),
            "drawn: give either that or every learner's values, not both");
    require(
        !drawn || !trace.forecasts.given(),
        "trace.forecasts: a mixture's forecast needs every learner's, not only the drawn one's");
    require(drawn || feedback.values.given(), "values: the losses or forecasts are missing");
    const bool targetless = request.options.loss == log_wealth_loss();
    require(!targetless || !feedback.targets.given(), "targets: the log-wealth loss has none");
    require(feedback.targets.given() || !configuration.forecasting || targetless,
            "targets: this aggregator has a loss, so every round needs a target");
    require(configuration.forecasting || (!feedback.targets.given() && !trace.forecasts.given()),
            "{}: this aggregator takes losses; for forecasts, give it a loss in its options",
            feedback.targets.given() ? "targets" : "trace.forecasts");
    const Index rounds = replay ? (drawn ? feedback.drawn : feedback.values).layout().extent(0) : 1;
    const Triple sizes{rounds, problems, learners};
    const std::initializer_list<Axes> once{{problem_axis}};
    const std::initializer_list<Axes> each{{round_axis}, {round_axis, problem_axis}};
    const std::initializer_list<Axes> rows{{round_axis, learner_axis},
                                           {round_axis, problem_axis, learner_axis}};
    const Backend& on = *backend;
    const Binding values{by_learner(feedback.values, rounds, replay, "values"), call.values};
    if (targetless) refuse_prices(values.operand);
    const Operand seen(on, feedback.drawn, replay ? each : once, sizes, "drawn");
    require(seen.data == nullptr || seen.placement.extents[problem_axis] == problems,
            "drawn: each of the {} problems draws its own learner, so each needs a value",
            problems);
    const bool complete = staging.in_tiles(
        round_axis, rounds,
        [&](Index count) {
          call.rounds = count;
          pipeline.run(call, tables);
          call.first_round += count;
        },
        values, Binding{seen, call.drawn},
        Binding{Operand(on, drawn_learner(feedback, replay), once, sizes, "learner"), call.named},
        Binding{Operand(on, feedback.lengths, once, sizes, "lengths"), call.lengths},
        Binding{by_learner(feedback.awake, rounds, replay, "awake"), call.awake},
        Binding{Operand(on, feedback.targets, replay ? each : once, sizes, "targets"),
                call.targets},
        Binding{Operand(on, trace.mixture_loss, each, sizes, "trace.mixture_loss"),
                call.traced_losses},
        Binding{Operand(on, trace.forecasts, each, sizes, "trace.forecasts"),
                call.traced_forecasts},
        Binding{Operand(on, trace.draws, each, sizes, "trace.draws"), call.traced_draws},
        Binding{Operand(on, trace.weights, rows, sizes, "trace.weights"), call.traced_weights},
        Binding{by_interval(trace.lower, rounds, "trace.lower"), tables.lower},
        Binding{by_interval(trace.upper, rounds, "trace.upper"), tables.upper},
        Binding{corrections(trace.corrections, rounds, "trace.corrections"), tables.corrections});
    if (drawn && !replay) {
      open_draws.close_one();
    } else {
      open_draws = {};
    }
    if (complete) status_log.check();
  }

  /// Reports bad data, once `problem` is known to be in the batch.
  void check(Index problem) {
    require(problem >= 0 && problem < problems, "there is no problem {} in a batch of {}", problem,
            problems);
    status_log.check();
  }

  /// Checks afterwards too, since an account can take a solve of its own.
  std::vector<Account> accounts(Index first, Index count) {
    check(first);
    std::vector<Account> found = pipeline.accounts(first, count);
    status_log.check();
    return found;
  }

  void load(Pipeline<Real>& into, const Checkpoint& checkpoint) const {
    StateVisitor visitor(*backend, CheckpointAccess::fields(checkpoint), checkpoint.batch(),
                         request.options.batch);
    into.visit_state(visitor);
    visitor.commit();
  }

  /// A state for so many learners and the problems of `asked`, whose first ones go on from this.
  [[nodiscard]] std::unique_ptr<State> grown(Index size, Request asked) {
    require(!fixed_sizes, "the aggregator of an ensemble cannot gain learners or problems");
    status_log.check();
    RuleConfiguration resolved =
        request.custom ? resolve<Real>(size, asked.rule, asked.options, &custom)
                       : resolve_stored<Real>(size, asked, request_fields(request, configuration));
    auto larger = std::make_unique<State>(context, size, std::move(asked), std::move(resolved));
    Fields fields;
    StateVisitor saver(*backend, fields);
    saver.carry_over();
    pipeline.visit_state(saver);
    StateVisitor loader(*backend, fields, problems, larger->problems);
    loader.carry_over(size - learners);
    larger->pipeline.visit_state(loader);
    loader.commit();
    larger->status_log.take_over(status_log);
    if (size > learners) larger->pipeline.engine().admit_learners(*backend, pipeline.engine());

    larger->open_draws = open_draws;
    if (open_draws.any()) {
      std::vector<Index> drawn = draws.read();
      drawn.resize(larger->problems, -1);
      larger->draws = {*backend, drawn};
    }
    return larger;
  }

  static constexpr bool single = std::is_same_v<Real, float>;

  Context context;
  Request request;
  RuleConfiguration configuration;
  CustomMaths custom;
  std::vector<std::byte> custom_parameters;
  Index learners;
  Index problems;
  bool sleeps_when_playing = false;  // Whether a learner whose value is NaN does.
  bool sleeps_when_learning = false;
  bool fixed_sizes = false;
  std::shared_ptr<Backend> backend;
  StatusLog status_log;
  Index intervals;
  Pipeline<Real> pipeline;
  Staging staging;
  Buffer<Real> played;
  Buffer<Real> forecasts;
  Buffer<Real> ends;  // Of the intervals.
  Buffer<Index> draws;
  OpenDraws open_draws;
};

template <Precision Real>
Aggregator<Real>::Aggregator(const Context& context, Index learners, const Rule& rule,
                             const AggregatorOptions& options)
    : Aggregator(context, learners, rule, options, nullptr) {}

template <Precision Real>
Aggregator<Real>::Aggregator(const Context& context, Index learners, const Rule& rule,
                             const AggregatorOptions& options, const CustomMaths* custom)
    : state_(std::make_unique<State>(context, learners, Request{rule, options, custom != nullptr},
                                     resolve<Real>(learners, rule, options, custom))) {}

template <Precision Real>
Aggregator<Real>::Aggregator(const Context& context, const Checkpoint& checkpoint) {
  const Checkpoint& part = CheckpointAccess::only_series(checkpoint);
  const Fields& saved = CheckpointAccess::open(part, Checkpoint::Kind::aggregator, State::single);
  const Request request = stored_request(part);
  require(!request.custom,
          "the checkpoint was made with a program's own generator or loss; make an aggregator with "
          "those, and restore it");
  state_ = std::make_unique<State>(context, part.size(), request,
                                   resolve_stored<Real>(part.size(), request, saved));
  state_->load(state_->pipeline, part);
}

template <Precision Real>
Aggregator<Real>::Aggregator(Aggregator&&) noexcept = default;
template <Precision Real>
Aggregator<Real>& Aggregator<Real>::operator=(Aggregator&&) noexcept = default;
template <Precision Real>
Aggregator<Real>::~Aggregator() = default;

template <Precision Real>
Index Aggregator<Real>::learners() const noexcept {
  return state_->learners;
}

template <Precision Real>
Index Aggregator<Real>::batch() const noexcept {
  return state_->problems;
}

template <Precision Real>
const Rule& Aggregator<Real>::rule() const noexcept {
  return state_->request.rule;
}

template <Precision Real>
const AggregatorOptions& Aggregator<Real>::options() const noexcept {
  return state_->request.options;
}

template <Precision Real>
void Aggregator<Real>::allow_missing(bool allowed) noexcept {
  state_->allow_missing(allowed);
}

template <Precision Real>
void Aggregator<Real>::fix_sizes() noexcept {
  state_->fixed_sizes = true;
}

template <Precision Real>
void Aggregator<Real>::add_learners(Index count, const NewLearners& added) {
  if (count == 0) return;
  Request asked = with_learners(state_->request, learners(), count, added);
  state_ = state_->grown(learners() + count, std::move(asked));
}

template <Precision Real>
void Aggregator<Real>::add_problems(Index count, const NewProblems& added) {
  if (count == 0) return;
  state_ = state_->grown(learners(), with_problems(state_->request, learners(), count, added));
}

template <Precision Real>
Result<Real> Aggregator<Real>::weights(View<const Real> awake, View<const Real> forecasts) {
  const Layout layout{batch(), learners()};
  if (!awake.given() && !forecasts.given())
    return state_->status_log.result(state_->pipeline.engine().weights(), layout);
  Rounds<Real> call;
  call.traced_weights = {state_->played.data(), 0, learners(), 1};
  state_->play(call, forecasts, awake);
  return state_->status_log.result(state_->played, layout);
}

template <Precision Real>
Result<Real> Aggregator<Real>::forecast(View<const Real> forecasts, View<const Real> awake,
                                        View<const Index> ahead) {
  Rounds<Real> call;
  CalibrationTables<Real> tables;
  call.traced_forecasts = {state_->forecasts.data(), 0, 1, 1};
  state_->forecast(call, tables, forecasts, awake, ahead);
  return state_->status_log.result(state_->forecasts, {batch()});
}

template <Precision Real>
Result<Real> Aggregator<Real>::interval(View<const Real> forecasts, View<const Real> awake,
                                        View<const Index> ahead) {
  const Index count = state_->intervals;
  require(count > 0, "interval needs the option intervals");
  Rounds<Real> call;
  CalibrationTables<Real> tables{.lower = {state_->ends.data(), 0, 2 * count, 2},
                                 .upper = {state_->ends.data() + 1, 0, 2 * count, 2}};
  state_->forecast(call, tables, forecasts, awake, ahead);
  return state_->status_log.result(state_->ends, {batch(), count, 2});
}

template <Precision Real>
void Aggregator<Real>::predict(View<const Real> forecasts, View<Real> mixtures,
                               View<const Real> awake, View<const Index> ahead) {
  state_->predict(forecasts, {mixtures}, awake, ahead);
}

template <Precision Real>
void Aggregator<Real>::predict_all(View<const Real> forecasts, const ForecastOutput<Real>& output,
                                   View<const Real> awake, View<const Index> ahead) {
  state_->predict(forecasts, output, awake, ahead);
}

template <Precision Real>
Result<Index> Aggregator<Real>::draw(View<const Real> awake, View<const Real> forecasts) {
  Rounds<Real> call;
  call.traced_draws = {state_->draws.data(), 0, 1, 1};
  state_->play(call, forecasts, awake);
  state_->open_draws.add(awake.given());
  return state_->status_log.result(state_->draws, {batch()});
}

template <Precision Real>
Result<Real> Aggregator<Real>::averaged_weights() {
  require(state_->pipeline.engine().averaged_weights().size() > 0,
          "averaged_weights needs the option average");
  return state_->status_log.result(state_->pipeline.engine().averaged_weights(),
                                   {batch(), learners()});
}

template <Precision Real>
void Aggregator<Real>::update(const Feedback<Real>& round) {
  state_->learn(round, {}, false);
}

template <Precision Real>
void Aggregator<Real>::replay(const Feedback<Real>& rounds, const Trace<Real>& trace) {
  state_->learn(rounds, trace, true);
}

template <Precision Real>
void Aggregator<Real>::check() {
  state_->status_log.check();
}

template <Precision Real>
std::vector<Status> Aggregator<Real>::statuses() {
  return state_->status_log.statuses();
}

template <Precision Real>
void Aggregator<Real>::clear_statuses() {
  state_->status_log.clear();
}

template <Precision Real>
Account Aggregator<Real>::account(Index problem) {
  return state_->accounts(problem, 1).front();
}

template <Precision Real>
std::vector<Account> Aggregator<Real>::accounts() {
  return state_->accounts(0, batch());
}

template <Precision Real>
std::vector<double> Aggregator<Real>::learner_losses(Index problem) {
  state_->check(problem);
  return state_->pipeline.engine().learner_losses(problem, 1);
}

template <Precision Real>
Checkpoint Aggregator<Real>::checkpoint() {
  check();
  Fields fields = request_fields(state_->request, state_->configuration);
  StateVisitor visitor(*state_->backend, fields);
  state_->pipeline.visit_state(visitor);
  return CheckpointAccess::make(std::move(fields), Checkpoint::Kind::aggregator, State::single,
                                learners(), batch());
}

template <Precision Real>
void Aggregator<Real>::restore(const Checkpoint& checkpoint) {
  const Checkpoint& part = CheckpointAccess::only_series(checkpoint);
  State& state = *state_;
  const Fields& saved = CheckpointAccess::open(part, Checkpoint::Kind::aggregator, State::single);
  const Fields own = request_fields(state.request, state.configuration);
  require_same_settings(part, own, learners(), batch());
  if (same_configuration(saved, own)) {
    state.load(state.pipeline, part);
  } else {  // `Auto` was another rule when the checkpoint began, and goes on as that.
    RuleConfiguration configuration = resolve_stored<Real>(learners(), state.request, saved);
    Pipeline<Real> pipeline = state.make(configuration);
    state.load(pipeline, part);
    state.configuration = std::move(configuration);
    state.pipeline = std::move(pipeline);
  }
  state.open_draws = {};
}

template class Aggregator<float>;
template class Aggregator<double>;

}  // namespace bregot

#include "bregot/aggregator.hpp"

#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
#include "src/core/staging.hpp"
#include "src/core/status_log.hpp"
#include "src/models/aggregator_fields.hpp"
#include "src/rules/rule_state.hpp"

namespace bregot {

using namespace detail;

template <Precision Real>
struct [[gnu::visibility("hidden")]] Aggregator<Real>::State {
  using Job = RoundsJob<Real>;

  State(const Context& context, Index learners, const Request& asked, Settings resolved)
      : State(context, learners, asked, std::move(resolved), asked.options) {}

  State(const Context& context, Index learners, Request asked, Settings resolved,
        const AggregatorOptions& options)
      : request(std::move(asked)),
        settings(std::move(resolved)),
        backend(Access::backend(context)),
        status_log(*backend, options.batch, options.on_bad_data, false),
        rule(std::make_unique<RuleState<Real>>(*backend, learners, settings, options,
                                               status_log.log())),
        // Values, wakefulness and traced weights; two inputs, two traced numbers, a draw and a
        // length.
        staging(*backend, options.batch * (3 * learners + 8) * Index{sizeof(Real)}),
        played(*backend, options.batch * learners),
        forecasts(*backend, options.batch),
        draws(*backend, options.batch) {}

  /// A value for each learner, in one round or in each round of a replay.
  [[nodiscard]] Operand<const Real> by_learner(const View<const Real>& view, Index rounds,
                                               bool replay, std::string_view name) const {
    const Triple sizes{rounds, rule->job_template().problems, rule->job_template().learners};
    if (!replay) {
      return {*backend, view, {{learner_axis}, {problem_axis, learner_axis}}, sizes, name};
    }
    return {*backend,
            view,
            {{round_axis, learner_axis}, {round_axis, problem_axis, learner_axis}},
            sizes,
            name};
  }

  /// Plays the coming round into the job's traces, without learning.
  void play(Job& job, const View<const Real>& values, const View<const Real>& awake) {
    job.rounds = 1;
    staging.in_tiles(
        round_axis, 1, [&](Index) { rule->run(job); },
        Binding{by_learner(values, 1, false, "forecasts"), job.values},
        Binding{by_learner(awake, 1, false, "awake"), job.awake});
  }

  void learn(const Feedback<Real>& feedback, const Trace<Real>& trace, bool replay) {
    Job job = rule->job_template();
    job.learn = true;
    const bool drawn = feedback.drawn.given();
    require(!drawn || job.bandit, "drawn: only an aggregator with the option bandit takes it");
    require(!drawn || !feedback.values.given(),
            "drawn: give either that or every learner's values, not both");
    require(
        !drawn || !trace.forecasts.given(),
        "trace.forecasts: a mixture's forecast needs every learner's, not only the drawn one's");
    require(drawn || feedback.values.given(), "values: the losses or forecasts are missing");
    const bool targetless = job.loss == LossKind::log_wealth;
    require(!targetless || !feedback.targets.given(), "targets: the log-wealth loss has none");
    require(feedback.targets.given() || !job.forecasting || targetless,
            "targets: this aggregator has a loss, so every round needs a target");
    require(job.forecasting || (!feedback.targets.given() && !trace.forecasts.given()),
            "{}: this aggregator takes losses; for forecasts, give it a loss in its options",
            feedback.targets.given() ? "targets" : "trace.forecasts");
    const Index rounds = replay ? (drawn ? feedback.drawn : feedback.values).layout().extent(0) : 1;
    const Triple sizes{rounds, job.problems, job.learners};
    const std::initializer_list<Axes> once{{problem_axis}};
    const std::initializer_list<Axes> each{{round_axis}, {round_axis, problem_axis}};
    const std::initializer_list<Axes> rows{{round_axis, learner_axis},
                                           {round_axis, problem_axis, learner_axis}};
    const Backend& on = *backend;
    const Binding values{by_learner(feedback.values, rounds, replay, "values"), job.values};
    const Operand seen(on, feedback.drawn, replay ? each : once, sizes, "drawn");
    require(seen.data == nullptr || seen.placement.extents[problem_axis] == job.problems,
            "drawn: each of the {} problems draws its own learner, so each needs a value",
            job.problems);
    const bool complete = staging.in_tiles(
        round_axis, rounds,
        [&](Index count) {
          job.rounds = count;
          rule->run(job);
          job.first_round += count;
        },
        values, Binding{seen, job.drawn},
        Binding{Operand(on, feedback.lengths, once, sizes, "lengths"), job.lengths},
        Binding{by_learner(feedback.awake, rounds, replay, "awake"), job.awake},
        Binding{Operand(on, feedback.targets, replay ? each : once, sizes, "targets"), job.targets},
        Binding{Operand(on, trace.mixture_loss, each, sizes, "trace.mixture_loss"),
                job.traced_losses},
        Binding{Operand(on, trace.forecasts, each, sizes, "trace.forecasts"), job.traced_forecasts},
        Binding{Operand(on, trace.draws, each, sizes, "trace.draws"), job.traced_draws},
        Binding{Operand(on, trace.weights, rows, sizes, "trace.weights"), job.traced_weights});
    if (complete) status_log.check();
  }

  /// Reports bad data, once `problem` is known to be in the batch.
  void check(Index problem) {
    require(problem >= 0 && problem < rule->job_template().problems,
            "there is no problem {} in a batch of {}", problem, rule->job_template().problems);
    status_log.check();
  }

  /// Checks afterwards too, since an account can take a solve of its own.
  std::vector<Account> accounts(Index first, Index problems) {
    check(first);
    std::vector<Account> found = rule->accounts(first, problems);
    status_log.check();
    return found;
  }

  void load(RuleState<Real>& into, const Checkpoint& checkpoint) const {
    StateVisitor visitor(*backend, CheckpointAccess::fields(checkpoint), checkpoint.batch(),
                         request.options.batch);
    into.visit_state(visitor);
    visitor.commit();
  }

  static constexpr bool single = std::is_same_v<Real, float>;

  Request request;
  Settings settings;  // Its `custom` is gone once the constructor returns.
  std::shared_ptr<Backend> backend;
  StatusLog status_log;
  std::unique_ptr<RuleState<Real>> rule;
  Staging staging;
  Buffer<Real> played;
  Buffer<Real> forecasts;
  Buffer<Index> draws;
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
  const Fields& stored =
      CheckpointAccess::open(checkpoint, Checkpoint::Kind::aggregator, State::single);
  const Request request = stored_request(checkpoint);
  require(!request.custom,
          "the checkpoint was made with a program's own generator or loss; make an aggregator with "
          "those, and restore it");
  state_ = std::make_unique<State>(context, checkpoint.size(), request,
                                   resolve_stored<Real>(checkpoint.size(), request, stored));
  state_->load(*state_->rule, checkpoint);
}

template <Precision Real>
Aggregator<Real>::Aggregator(Aggregator&&) noexcept = default;
template <Precision Real>
Aggregator<Real>& Aggregator<Real>::operator=(Aggregator&&) noexcept = default;
template <Precision Real>
Aggregator<Real>::~Aggregator() = default;

template <Precision Real>
Index Aggregator<Real>::learners() const noexcept {
  return state_->rule->job_template().learners;
}

template <Precision Real>
Index Aggregator<Real>::batch() const noexcept {
  return state_->rule->job_template().problems;
}

template <Precision Real>
const AggregatorOptions& Aggregator<Real>::options() const noexcept {
  return state_->request.options;
}

template <Precision Real>
Result<Real> Aggregator<Real>::weights(View<const Real> awake) {
  const Layout layout{batch(), learners()};
  if (!awake.given()) return state_->status_log.result(state_->rule->weights(), layout);
  auto job = state_->rule->job_template();
  job.traced_weights = {state_->played.data(), 0, learners(), 1};
  state_->play(job, {}, awake);
  return state_->status_log.result(state_->played, layout);
}

template <Precision Real>
Result<Real> Aggregator<Real>::forecast(View<const Real> forecasts, View<const Real> awake) {
  require(forecasts.given(), "forecasts: they are missing");
  auto job = state_->rule->job_template();
  job.traced_forecasts = {state_->forecasts.data(), 0, 1, 1};
  state_->play(job, forecasts, awake);
  return state_->status_log.result(state_->forecasts, {batch()});
}

template <Precision Real>
Result<Index> Aggregator<Real>::draw(View<const Real> awake) {
  auto job = state_->rule->job_template();
  job.traced_draws = {state_->draws.data(), 0, 1, 1};
  state_->play(job, {}, awake);
  return state_->status_log.result(state_->draws, {batch()});
}

template <Precision Real>
Result<Real> Aggregator<Real>::averaged_weights() {
  require(state_->rule->means().size() > 0, "averaged_weights needs the option average");
  return state_->status_log.result(state_->rule->means(), {batch(), learners()});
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
  return state_->rule->learner_losses(problem, 1);
}

template <Precision Real>
Checkpoint Aggregator<Real>::checkpoint() {
  check();
  Fields fields = request_fields(state_->request, state_->settings);
  StateVisitor visitor(*state_->backend, fields);
  state_->rule->visit_state(visitor);
  return CheckpointAccess::make(std::move(fields), Checkpoint::Kind::aggregator, State::single,
                                learners(), batch());
}

template <Precision Real>
void Aggregator<Real>::restore(const Checkpoint& checkpoint) {
  State& state = *state_;
  const Fields& stored =
      CheckpointAccess::open(checkpoint, Checkpoint::Kind::aggregator, State::single);
  const Fields custom = request_fields(state.request, state.settings);
  require_same_settings(checkpoint, custom, learners(), batch());
  if (same_configuration(stored, custom)) return state.load(*state.rule, checkpoint);

  // `Auto` was another rule when the checkpoint began, and goes on as that.
  Settings settings = resolve_stored<Real>(learners(), state.request, stored);
  auto rule = std::make_unique<RuleState<Real>>(*state.backend, learners(), settings,
                                                state.request.options, state.status_log.log());
  state.load(*rule, checkpoint);
  state.settings = std::move(settings);
  state.rule = std::move(rule);
}

template class Aggregator<float>;
template class Aggregator<double>;

}  // namespace bregot

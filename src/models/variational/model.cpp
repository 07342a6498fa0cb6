#include "src/models/variational/fields.hpp"
#include "src/models/variational/state.hpp"

namespace bregot {

using namespace detail;

template <Precision Real>
VariationalModel<Real>::VariationalModel(const Context& context, Index parameters,
                                         const VariationalRule& rule,
                                         const VariationalModelOptions& options)
    : VariationalModel(batched(context, parameters, {rule}, options)) {}

template <Precision Real>
VariationalModel<Real>::VariationalModel(const Context& context, const Checkpoint& checkpoint)
    : VariationalModel([&] {
        CheckpointAccess::open(checkpoint, Checkpoint::Kind::variational_model, State::single);
        return batched(context, checkpoint.size(), stored_rules(checkpoint),
                       stored_model_options(checkpoint));
      }()) {
  this->restore(checkpoint);
}

template <Precision Real>
VariationalModel<Real>::VariationalModel(std::unique_ptr<State> state)
    : Variational<Real>(std::move(state)) {}

template <Precision Real>
VariationalModel<Real> VariationalModel<Real>::batched(const Context& context, Index parameters,
                                                       const std::vector<VariationalRule>& rules,
                                                       const VariationalModelOptions& options) {
  constexpr Index most_samples = 1 << 20;
  require(options.samples > 0 && options.samples <= most_samples,
          "samples must be between 1 and {}, not {}", most_samples, options.samples);
  std::vector<VariationalRule> named = rules;
  for (VariationalRule& rule : named) {
    if (rule.update == Update::automatic) rule.update = Update::ngvi;
  }
  const std::vector<Configuration<Real>> configurations =
      configurations_of<Real>(named, options.batch, std::nullopt);
  auto state = std::make_unique<State>(
      context,
      VariationalJob<Real>{
          .features = parameters, .seed = options.seed, .first_id = options.first_id},
      configurations, options.on_bad_data, false);

  const Index given = std::ssize(options.centre);
  const Index all = std::ssize(configurations) * parameters;
  require(given == 0 || given == parameters || given == all,
          "centre: it has {} values, but needs {}, or that many for each problem", given,
          parameters);
  for (const double value : options.centre) {
    require(std::fabs(value) < widest_step<Real>,
            "centre: the value {} is not finite, or too large", value);
  }
  const std::vector<Real> origin(options.centre.begin(), options.centre.end());
  state->origin = {*state->backend, std::span(origin)};
  state->job_template.origin = {state->origin.data(), 0, given == all ? parameters : 0, 1};
  state->kind = Checkpoint::Kind::variational_model;
  state->settings = variational_fields(named, options);
  state->job_template.rounds = options.samples;
  state->outputs = {*state->backend, options.samples * all};
  if (state->backend->device() != Device::cpu) {
    state->inputs = {*state->backend, options.samples * all};
  }
  return VariationalModel(std::move(state));
}

template <Precision Real>
Result<Real> VariationalModel<Real>::draws() {
  State& state = this->state();
  VariationalJob<Real> job = state.job_template;
  job.task = VariationalTask::draw;
  job.means = {state.outputs.data(), job.problems * job.features, job.features, 1};
  state.runner->run(job);
  return state.status_log.result(state.outputs, {job.rounds, job.problems, job.features});
}

template <Precision Real>
void VariationalModel<Real>::update(View<const Real> gradients) {
  State& state = this->state();
  VariationalJob<Real> job = state.job_template;
  require(gradients.given(), "gradients: they are missing");
  Operand operand(*state.backend, gradients,
                  {{round_axis, problem_axis, learner_axis}, {round_axis, learner_axis}},
                  {job.rounds, job.problems, job.features}, "gradients",
                  {"samples", "batch", "parameters"});
  require(operand.placement.extents[problem_axis] == job.problems,
          "gradients: each of the {} problems has its own draws, so each needs its own",
          job.problems);
  if (operand.device != state.backend->device()) {
    upload(*state.backend, state.inputs.data(), operand);
    operand.data = state.inputs.data();
    operand.placement = compact(operand.placement.extents);
  }
  job.task = VariationalTask::follow;
  job.values = operand.table();
  state.runner->run(job);
}

template class VariationalModel<float>;
template class VariationalModel<double>;

}  // namespace bregot

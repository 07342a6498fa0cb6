#include "src/core/access.hpp"
#include "src/models/variational/automatic.hpp"
#include "src/models/variational/configuration.hpp"
#include "src/models/variational/fields.hpp"
#include "src/models/variational/quadrature.hpp"
#include "src/models/variational/state.hpp"

namespace bregot {

using namespace detail;

namespace {

template <class Real>
bool is_constrained(const Configuration<Real>& configuration) {
  return std::isfinite(configuration.radius) || std::isfinite(configuration.low) ||
         std::isfinite(configuration.high);
}

/// Whether a round moves coordinates whose feature is 0.
template <class Real>
bool moves_all(const Configuration<Real>& configuration) {
  return configuration.forget > 0 || std::isfinite(configuration.radius);
}

template <class State, class Real>
std::unique_ptr<State> make_state(const Context& context, Index features,
                                  std::vector<VariationalRule> rules,
                                  const VariationalLinearOptions& options) {
  const LossKind loss = Access::kind(options.loss);
  require(loss != LossKind::percentage && loss != LossKind::pinball && loss < LossKind::log,
          "the loss must be square, absolute, hinge or logistic, not {}", options.loss.name());
  require(options.sparse_entries >= 0, "sparse_entries must not be negative, but is {}",
          options.sparse_entries);
  const bool sparse = options.sparse_entries > 0;
  require(!sparse || !options.allow_missing,
          "allow_missing: a sparse row has no missing features, only zeros");
  std::ranges::transform(rules, rules.begin(), resolved);
  std::vector<Configuration<Real>> configurations =
      configurations_of<Real>(rules, options.batch, loss);
  for (const Configuration<Real>& configuration : configurations) {
    if (!options.full_covariance) break;
    require(configuration.update >= Update::ngvi,
            "only ngvi and auto can have a full covariance, not {}", name_of(configuration.update));
    require(!is_constrained(configuration), "a full covariance cannot have a constraint");
  }
  bool chooses = false;
  for (Configuration<Real>& configuration : configurations) {
    if (configuration.update != Update::automatic) continue;
    chooses = options.full_covariance || affords_candidates(features, std::ssize(configurations));
    configuration.stands_in = !chooses;
    if (!chooses) configuration.update = Update::ngvi;
  }
  const VariationalJob<Real> job{.features = features,
                                 .loss = loss,
                                 .intercept = options.intercept,
                                 .standardize = options.standardize,
                                 .allow_missing = options.allow_missing,
                                 .sparse_entries = std::min(options.sparse_entries, features),
                                 .gathers = sparse && !options.full_covariance && !chooses &&
                                            std::ranges::none_of(configurations, moves_all<Real>)};
  auto state = std::make_unique<State>(context, job, configurations, options.on_bad_data,
                                       options.full_covariance);
  state->settings = variational_fields(rules, options);
  if (chooses) state->settings[candidates_field] = std::vector{candidate_count};
  state->arguments = std::make_unique<typename State::Arguments>(
      typename State::Arguments{context, std::move(rules), options});
  Backend& backend = *state->backend;
  const Index batch = std::ssize(configurations);
  // Features, a target, a weight and three outputs; a sparse row has two offsets.
  state->staging = std::make_unique<Staging>(
      backend, batch * ((sparse ? 4 : features) + 5) * Index{sizeof(Real)});
  // A round works on each entry of a covariance, or of each candidate's mean and variance.
  const Index touched = job.gathers ? job.sparse_entries : features;
  const Index entries = touched * (options.full_covariance ? features : 2 * candidate_count);
  state->staging->keep_launches_short(batch, static_cast<double>(entries) * sizeof(Real));
  state->outputs = {backend, batch};
  state->variances = {backend, batch};
  if (loss == LossKind::logistic) {
    const LogisticRules<Real> quadrature = logistic_rules<Real>();
    state->quadrature = {backend, std::span(&quadrature, 1)};
    state->job_template.quadrature = state->quadrature.data();
  }
  return state;
}

/// One axis, of any length.
template <class T>
Operand<const T> list_of(const Backend& backend, const View<const T>& view, std::string_view name) {
  require(view.layout().rank() == 1, "{}: it must be given, with one axis", name);
  return {backend, view, {{learner_axis}}, {1, 1, view.layout().extent(0)}, name};
}

/// The list where the back end can read it. `copy` grows to the longest that has come from the
/// host.
template <class T>
Row<const T> within_reach(Backend& backend, const Operand<const T>& list, Buffer<T>& copy) {
  if (list.data == nullptr || list.device == backend.device()) return list.table().row(0, 0);
  if (copy.size() < list.placement.size()) copy = {backend, 2 * list.placement.size()};
  upload(backend, copy.data(), list);
  return {copy.data()};
}

/// The offsets of T rows, from the first or the second on.
View<const Index> offsets_from(const View<const Index>& offsets, Index first) {
  if (!offsets.given()) return {};
  const Layout& layout = offsets.layout();
  return {offsets.data() + first * layout.stride(0),
          Layout::strided({layout.extent(0) - 1}, {layout.stride(0)}), offsets.device()};
}

template <class Real>
Index count_rounds(const Rows<Real>& rows, bool sparse, bool many) {
  const auto& [offsets, indices, values] = rows.sparse;
  if (!sparse) {
    require(!offsets.given() && !indices.given() && !values.given(),
            "sparse: only a learner with the option sparse_entries takes sparse rows");
    require(rows.features.given(), "features: they are missing");
    return many ? rows.features.layout().extent(0) : 1;
  }
  require(!rows.features.given(), "features: with the option sparse_entries, rows must be sparse");
  if (!offsets.given()) return 1;
  require(
      offsets.layout().rank() == 1 && offsets.layout().extent(0) > 0 && offsets.data() != nullptr,
      "sparse.offsets: they need one axis, and one entry more than there are rows");
  const Index rounds = offsets.layout().extent(0) - 1;
  require(many || rounds == 1, "sparse.offsets: one row has 2 offsets, not {}", rounds + 1);
  return rounds;
}

template <class State, class Real>
void run_rows(State& state, VariationalTask task, const Rows<Real>& rows, bool many,
              const PredictionTrace<Real>& out) {
  Backend& on = *state.backend;
  VariationalJob<Real> job = state.job_template;
  job.task = task;
  const bool learns = task == VariationalTask::learn;
  const bool sparse = job.sparse_entries > 0;
  const Index rounds = count_rounds(rows, sparse, many);
  require(!learns || rows.targets.given(), "targets: they are missing");
  require(learns || !out.losses.given(), "losses: only a replay has them");

  const Triple sizes{rounds, job.problems, job.features};
  const std::initializer_list<Axes> once{{problem_axis}};
  const std::initializer_list<Axes> each{{round_axis}, {round_axis, problem_axis}};
  const std::initializer_list<Axes> row{{learner_axis}, {problem_axis, learner_axis}};
  const std::initializer_list<Axes> table{{round_axis, learner_axis},
                                          {round_axis, problem_axis, learner_axis}};
  const auto offsets = [&](Index first) {
    return Operand(on, offsets_from(rows.sparse.offsets, first), {{round_axis}}, sizes,
                   "sparse.offsets");
  };
  if (sparse) {
    const auto indices = list_of(on, rows.sparse.indices, "sparse.indices");
    const auto entries = list_of(on, rows.sparse.values, "sparse.values");
    job.entry_count = indices.placement.size();
    require(entries.placement.size() == job.entry_count,
            "sparse: there are {} indices, but {} values", job.entry_count,
            entries.placement.size());
    job.indices = within_reach(on, indices, state.indices);
    job.entries = within_reach(on, entries, state.inputs);
  }
  const View<const Real> targets = learns ? rows.targets : View<const Real>();
  const View<const Real> weights = learns ? rows.weights : View<const Real>();
  const bool complete = state.staging->in_tiles(
      round_axis, rounds,
      [&](Index count) {
        job.rounds = count;
        state.runner->run(job);
        job.first_round += count;
      },
      Binding{Operand(on, rows.features, many ? table : row, sizes, "features", feature_axes),
              job.values},
      Binding{Operand(on, targets, many ? each : once, sizes, "targets"), job.targets},
      Binding{Operand(on, weights, many ? each : once, sizes, "weights"), job.weights},
      Binding{offsets(0), job.begins}, Binding{offsets(1), job.ends},
      Binding{Operand(on, out.means, each, sizes, "means"), job.means},
      Binding{Operand(on, out.variances, each, sizes, "variances"), job.variances},
      Binding{Operand(on, out.losses, each, sizes, "losses"), job.losses});
  if (complete && many) state.status_log.check();
}

}  // namespace

template <Precision Real>
VariationalLinear<Real>::VariationalLinear(const Context& context, Index features,
                                           const VariationalRule& rule,
                                           const VariationalLinearOptions& options)
    : VariationalLinear(batched(context, features, {rule}, options)) {}

template <Precision Real>
VariationalLinear<Real>::VariationalLinear(const Context& context, const Checkpoint& checkpoint)
    : VariationalLinear([&] {
        CheckpointAccess::open(checkpoint, Checkpoint::Kind::variational_linear, State::single);
        return batched(context, checkpoint.size(), stored_rules(checkpoint),
                       stored_linear_options(checkpoint));
      }()) {
  this->restore(checkpoint);
}

template <Precision Real>
VariationalLinear<Real>::VariationalLinear(std::unique_ptr<State> state)
    : Variational<Real>(std::move(state)) {}

template <Precision Real>
VariationalLinear<Real> VariationalLinear<Real>::batched(const Context& context, Index features,
                                                         const std::vector<VariationalRule>& rules,
                                                         const VariationalLinearOptions& options) {
  return VariationalLinear(make_state<State, Real>(context, features, rules, options));
}

template <Precision Real>
void VariationalLinear<Real>::restore(const Checkpoint& checkpoint) {
  CheckpointAccess::open(checkpoint, Checkpoint::Kind::variational_linear, State::single);
  const std::vector<VariationalRule> stored = stored_rules(checkpoint);
  auto [context, rules, options] = *this->state().arguments;
  bool changed = false;
  for (std::size_t k = 0; k < rules.size(); ++k) {
    const Update began = stored[std::min(k, stored.size() - 1)].update;
    if (rules[k].update != Update::automatic || began != Update::ngvi) continue;
    rules[k].update = began;
    changed = true;
  }
  if (!changed) return Variational<Real>::restore(checkpoint);
  VariationalLinear as_it_began = batched(context, this->dimension(), rules, options);
  as_it_began.Variational<Real>::restore(checkpoint);
  *this = std::move(as_it_began);
}

template <Precision Real>
Prediction<Real> VariationalLinear<Real>::forecast(const Rows<Real>& row) {
  State& state = this->state();
  const Layout layout{1, this->batch()};
  const Device device = state.backend->device();
  run_rows(state, VariationalTask::predict, row, false,
           PredictionTrace<Real>{{state.outputs.data(), layout, device},
                                 {state.variances.data(), layout, device}});
  return {state.status_log.result(state.outputs, {this->batch()}),
          state.status_log.result(state.variances, {this->batch()})};
}

template <Precision Real>
void VariationalLinear<Real>::predict(const Rows<Real>& rows,
                                      const PredictionTrace<Real>& predictions) {
  run_rows(this->state(), VariationalTask::predict, rows, true, predictions);
}

template <Precision Real>
void VariationalLinear<Real>::update(const Rows<Real>& row) {
  run_rows(this->state(), VariationalTask::learn, row, false, {});
}

template <Precision Real>
void VariationalLinear<Real>::replay(const Rows<Real>& rows,
                                     const PredictionTrace<Real>& predictions) {
  run_rows(this->state(), VariationalTask::learn, rows, true, predictions);
}

template class VariationalLinear<float>;
template class VariationalLinear<double>;

}  // namespace bregot

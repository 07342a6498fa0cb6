#include "src/models/variational/state.hpp"

#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
#include "src/models/variational/automatic.hpp"
#include "src/models/variational/configuration.hpp"
#include "src/models/variational/gaussian.hpp"

namespace bregot {

using namespace detail;

namespace {

constexpr Index most_features = Index{1} << 30;
constexpr Index most_problems = Index{1} << 26;

/// The size of an array, or an error in place of an overflow.
Index product(Index rows, Index size) {
  if (size > std::numeric_limits<Index>::max() / rows) {
    throw MemoryError(fmt::format("cannot allocate {} × {} elements", rows, size));
  }
  return rows * size;
}

template <class Real>
VariationalAccount account_of(const VariationalState<Real>& record) {
  return {record.rounds, record.skipped, record.forecast_loss, record.expected_loss, record.rate};
}

}  // namespace

template <class Real>
std::vector<Configuration<Real>> detail::configurations_of(std::span<const VariationalRule> rules,
                                                           Index batch,
                                                           std::optional<LossKind> loss) {
  require(!rules.empty(), "rules: there is none");
  if (batch == 0) batch = std::ssize(rules);
  require(batch > 0 && batch <= most_problems, "batch must be between 1 and {}, not {}",
          most_problems, batch);
  require(rules.size() == 1 || std::ssize(rules) == batch,
          "rules: a batch of {} needs one rule or one for each problem, not {}", batch,
          rules.size());
  std::vector<Configuration<Real>> configurations;
  for (const VariationalRule& rule : rules)
    configurations.push_back(configuration_of<Real>(rule, loss));
  configurations.resize(static_cast<std::size_t>(batch), configurations.front());
  return configurations;
}

template <Precision Real>
Variational<Real>::State::State(const Context& context, const Job& job,
                                std::span<const Configuration<Real>> rules, OnBadData policy,
                                bool in_full)
    : backend(Access::backend(context)),
      job_template(job),
      status_log(*backend, std::ssize(rules), policy, false),
      configurations(*backend, rules),
      scalars(Buffer<VariationalState<Real>>::zeros(*backend, std::ssize(rules))),
      full_covariance(in_full) {
  require(job.features > 0 && job.features <= most_features,
          "the dimension must be between 1 and {}, not {}", most_features, job.features);
  constexpr Index line = 64 / sizeof(Real);
  const Index lines = job.features / line + 1;
  // Long columns get an odd number of cache lines, so that they do not share cache sets.
  job_template.pitch = (lines > 16 ? lines | 1 : lines) * line;
  job_template.problems = std::ssize(rules);
  job_template.learners =
      job_template.coordinates() - (job.gathers ? job.features - job.sparse_entries : 0);
  columns = Buffer<Real>::zeros(
      *backend, product(job_template.problems, Job::state_slots * job_template.pitch));
  const auto has = [&](Update update) {
    return std::ranges::count(rules, update, &Configuration<Real>::update) > 0;
  };
  if (has(Update::automatic)) {
    const CandidateSettings<Real> chosen = candidate_settings_for(job);
    candidate_settings = {*backend, std::span(&chosen, 1)};
    candidates =
        Buffer<Real>::zeros(*backend, product(job_template.problems, job.candidates_size()));
    candidate_work = {*backend, product(job_template.problems, job.candidate_work_size())};
  }
  if (full_covariance && has(Update::ngvi)) {
    roots = Buffer<Real>::zeros(
        *backend, product(job_template.problems, job_template.coordinates() * job_template.pitch));
  }
  job_template.status_arrays = status_log.log();
  job_template.configurations = configurations.data();
  job_template.scalars = scalars.data();
  job_template.state = columns.data();
  job_template.roots = roots.data();
  job_template.candidate_settings = candidate_settings.data();
  job_template.candidates = candidates.data();
  job_template.candidate_work = candidate_work.data();
  runner = backend->prepare(job_template);
  runner->run(job_template);
}

template <Precision Real>
void Variational<Real>::State::check(Index problem) {
  require(problem >= 0 && problem < job_template.problems,
          "there is no problem {} in a batch of {}", problem, job_template.problems);
  status_log.check();
}

template <Precision Real>
Variational<Real>::Variational(std::unique_ptr<State> state) : state_(std::move(state)) {}
template <Precision Real>
Variational<Real>::Variational(Variational&&) noexcept = default;
template <Precision Real>
Variational<Real>& Variational<Real>::operator=(Variational&&) noexcept = default;
template <Precision Real>
Variational<Real>::~Variational() = default;

template <Precision Real>
Index Variational<Real>::dimension() const noexcept {
  return state_->job_template.features;
}

template <Precision Real>
Index Variational<Real>::batch() const noexcept {
  return state_->job_template.problems;
}

template <Precision Real>
void Variational<Real>::check() {
  state_->status_log.check();
}

template <Precision Real>
std::vector<Status> Variational<Real>::statuses() {
  return state_->status_log.statuses();
}

template <Precision Real>
void Variational<Real>::clear_statuses() {
  state_->status_log.clear();
}

template <Precision Real>
Gaussian Variational<Real>::posterior(Index problem) {
  State& state = *state_;
  state.check(problem);
  const auto part = [&](const Buffer<Real>& buffer) {
    const Index size = buffer.size() / batch();
    return buffer.read(problem * size, size);
  };
  const Configuration<Real> configuration = state.configurations.read(problem, 1).front();
  Snapshot<Real> snapshot{state.scalars.read(problem, 1).front(), part(state.columns)};
  if (configuration.update == Update::automatic) {
    snapshot.candidates = part(state.candidates);
    return gaussian_of_candidates(state.job_template, snapshot, state.full_covariance);
  }
  const Table<const Real>& origin = state.job_template.origin;
  snapshot.root = part(state.roots);
  snapshot.origin = state.origin.read(problem * origin.problem_stride, origin ? dimension() : 0);
  Gaussian gaussian = gaussian_of(state.job_template, snapshot);
  gaussian.has_intervals = !configuration.stands_in;
  return gaussian;
}

template <Precision Real>
VariationalAccount Variational<Real>::account(Index problem) {
  state_->check(problem);
  return account_of(state_->scalars.read(problem, 1).front());
}

template <Precision Real>
std::vector<VariationalAccount> Variational<Real>::accounts() {
  check();
  std::vector<VariationalAccount> found;
  for (const VariationalState<Real>& record : state_->scalars.read())
    found.push_back(account_of(record));
  return found;
}

template <Precision Real>
void Variational<Real>::State::visit_state(StateVisitor& visitor) const {
  visitor.rows("columns", columns, job_template.coordinates(), job_template.pitch);
  visitor.rows("roots", roots, job_template.coordinates(), job_template.pitch);
  visitor.records(scalars, [this](VariationalState<Real>& record, auto visit) {
    visit("rounds", record.rounds);
    visit("skipped", record.skipped);
    visit("forecast_loss", record.forecast_loss);
    visit("expected_loss", record.expected_loss);
    visit("rate", record.rate);
    visit("saw_zero", record.saw_zero);
    visit("saw_minus", record.saw_minus);
    visit("target_centre", record.target.centre);
    visit("target_spread", record.target.spread);
    visit("target_count", record.target.count);
    if (candidates.size() == 0) return;
    visit("information", record.totals.information);
    visit("least_curvature", record.totals.least_curvature);
    visit("typical_error", record.totals.typical_error);
    visit("targets", record.totals.order.targets);
    visit("rises", record.totals.order.rises);
    visit("falls", record.totals.order.falls);
    visit("error_jumps", record.totals.order.error_jumps);
    visit("last_target", record.totals.order.last_target);
    visit("last_error", record.totals.order.last_error);
  });
  visitor.rows("candidates", candidates);
  // So that automatic steps go on as they began.
  visitor.within("steps", [&] {
    visitor.records(configurations, [](Configuration<Real>& configuration, auto visit) {
      visit("schedule", configuration.schedule);
      visit("rate", configuration.rate);
      visit("delay", configuration.delay);
      visit("damping", configuration.damping);
    });
  });
}

template <Precision Real>
Checkpoint Variational<Real>::checkpoint() {
  check();
  Fields fields = state_->settings;
  StateVisitor visitor(*state_->backend, fields);
  state_->visit_state(visitor);
  return CheckpointAccess::make(std::move(fields), state_->kind, State::single, dimension(),
                                batch());
}

template <Precision Real>
void Variational<Real>::restore(const Checkpoint& checkpoint) {
  const Fields& stored = CheckpointAccess::open(checkpoint, state_->kind, State::single);
  require_same_settings(checkpoint, state_->settings, dimension(), batch());
  StateVisitor visitor(*state_->backend, stored, checkpoint.batch(), batch());
  state_->visit_state(visitor);
  visitor.commit();
}

template class Variational<float>;
template class Variational<double>;
template std::vector<Configuration<float>> detail::configurations_of(
    std::span<const VariationalRule>, Index, std::optional<LossKind>);
template std::vector<Configuration<double>> detail::configurations_of(
    std::span<const VariationalRule>, Index, std::optional<LossKind>);

}  // namespace bregot

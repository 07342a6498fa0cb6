#include "src/models/variational/state.hpp"

#include "src/core/access.hpp"
#include "src/core/checkpoint/setting_fields.hpp"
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
VariationalAccount account_of(const Standing<Real>& standing) {
  return {standing.rounds, standing.skipped, standing.forecast_loss, standing.expected_loss,
          standing.rate};
}

}  // namespace

template <class Real>
std::vector<Recipe<Real>> detail::recipes_of(std::span<const VariationalRule> rules, Index batch,
                                             std::optional<LossKind> loss) {
  require(!rules.empty(), "rules: there is none");
  if (batch == 0) batch = std::ssize(rules);
  require(batch > 0 && batch <= most_problems, "batch must be between 1 and {}, not {}",
          most_problems, batch);
  require(rules.size() == 1 || std::ssize(rules) == batch,
          "rules: a batch of {} needs one rule or one for each problem, not {}", batch,
          rules.size());
  std::vector<Recipe<Real>> recipes;
  for (const VariationalRule& rule : rules) recipes.push_back(recipe_of<Real>(rule, loss));
  recipes.resize(static_cast<std::size_t>(batch), recipes.front());
  return recipes;
}

template <Precision Real>
Variational<Real>::State::State(const Context& context, const Job& job,
                                std::span<const Recipe<Real>> rules, OnBadData policy,
                                bool full_covariance)
    : backend(Access::backend(context)),
      model(job),
      ledger(*backend, std::ssize(rules), policy, false),
      recipes(*backend, rules),
      standings(Buffer<Standing<Real>>::zeros(*backend, std::ssize(rules))) {
  require(job.features > 0 && job.features <= most_features,
          "the dimension must be between 1 and {}, not {}", most_features, job.features);
  constexpr Index line = 64 / sizeof(Real);
  const Index lines = job.features / line + 1;
  // Long columns get an odd number of cache lines, so that they do not share cache sets.
  model.pitch = (lines > 16 ? lines | 1 : lines) * line;
  model.problems = std::ssize(rules);
  model.learners = model.coordinates() - (job.gathers ? job.features - job.sparse_entries : 0);
  columns = Buffer<Real>::zeros(*backend, product(model.problems, Job::state_slots * model.pitch));
  if (full_covariance) {
    roots =
        Buffer<Real>::zeros(*backend, product(model.problems, model.coordinates() * model.pitch));
  }
  model.faults = ledger.log();
  model.recipes = recipes.data();
  model.standings = standings.data();
  model.state = columns.data();
  model.roots = roots.data();
  runner = backend->prepare(model);
  runner->run(model);
}

template <Precision Real>
void Variational<Real>::State::check(Index problem) {
  require(problem >= 0 && problem < model.problems, "there is no problem {} in a batch of {}",
          problem, model.problems);
  ledger.check();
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
  return state_->model.features;
}

template <Precision Real>
Index Variational<Real>::batch() const noexcept {
  return state_->model.problems;
}

template <Precision Real>
void Variational<Real>::check() {
  state_->ledger.check();
}

template <Precision Real>
std::vector<Status> Variational<Real>::statuses() {
  return state_->ledger.statuses();
}

template <Precision Real>
void Variational<Real>::clear_statuses() {
  state_->ledger.clear();
}

template <Precision Real>
Gaussian Variational<Real>::posterior(Index problem) {
  State& state = *state_;
  state.check(problem);
  const auto part = [&](const Buffer<Real>& buffer) {
    const Index size = buffer.size() / batch();
    return buffer.read(problem * size, size);
  };
  const Table<const Real>& origin = state.model.origin;
  return gaussian_of<Real>(
      state.model,
      {state.standings.read(problem, 1).front().target, part(state.columns), part(state.roots),
       state.origin.read(problem * origin.problem_stride, origin ? dimension() : 0)});
}

template <Precision Real>
VariationalAccount Variational<Real>::account(Index problem) {
  state_->check(problem);
  return account_of(state_->standings.read(problem, 1).front());
}

template <Precision Real>
std::vector<VariationalAccount> Variational<Real>::accounts() {
  check();
  std::vector<VariationalAccount> found;
  for (const Standing<Real>& standing : state_->standings.read())
    found.push_back(account_of(standing));
  return found;
}

template <Precision Real>
void Variational<Real>::State::keep(Keeper& keeper) const {
  keeper.rows("columns", columns, model.coordinates(), model.pitch);
  keeper.rows("roots", roots, model.coordinates(), model.pitch);
  keeper.records(standings, [](Standing<Real>& standing, auto visit) {
    visit("rounds", standing.rounds);
    visit("skipped", standing.skipped);
    visit("forecast_loss", standing.forecast_loss);
    visit("expected_loss", standing.expected_loss);
    visit("rate", standing.rate);
    visit("saw_zero", standing.saw_zero);
    visit("saw_minus", standing.saw_minus);
    visit("target_centre", standing.target.centre);
    visit("target_spread", standing.target.spread);
    visit("target_count", standing.target.count);
  });
  // So that automatic steps go on as they began.
  keeper.within("steps", [&] {
    keeper.records(recipes, [](Recipe<Real>& recipe, auto visit) {
      visit("schedule", recipe.schedule);
      visit("rate", recipe.rate);
      visit("delay", recipe.delay);
      visit("damping", recipe.damping);
    });
  });
}

template <Precision Real>
Checkpoint Variational<Real>::checkpoint() {
  check();
  Fields fields = state_->settings;
  Keeper keeper(*state_->backend, fields);
  state_->keep(keeper);
  return CheckpointAccess::make(std::move(fields), state_->kind, State::single, dimension(),
                                batch());
}

template <Precision Real>
void Variational<Real>::restore(const Checkpoint& checkpoint) {
  const Fields& stored = CheckpointAccess::open(checkpoint, state_->kind, State::single);
  require_same_settings(checkpoint, state_->settings, dimension(), batch());
  Keeper keeper(*state_->backend, stored, checkpoint.batch(), batch());
  state_->keep(keeper);
  keeper.commit();
}

template class Variational<float>;
template class Variational<double>;
template std::vector<Recipe<float>> detail::recipes_of(std::span<const VariationalRule>, Index,
                                                       std::optional<LossKind>);
template std::vector<Recipe<double>> detail::recipes_of(std::span<const VariationalRule>, Index,
                                                        std::optional<LossKind>);

}  // namespace bregot

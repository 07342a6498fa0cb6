#include "src/rules/rule_state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bregot/priors.hpp"
#include "src/core/access.hpp"
#include "src/core/transfer.hpp"

namespace bregot::detail {
namespace {

template <class Real>
Penalty penalty_of(Index learners, const Settings& settings, const AggregatorOptions& options) {
  const Divergence& divergence = settings.divergence;
  // A transport rule keeps the prior to itself, since a learner without any can still gain weight.
  // So does a panel.
  const auto prior =
      settings.transport || settings.panel ? std::span<const double>() : std::span(options.prior);
  // Some generators divide by the prior; the others take its logarithm or a positive power.
  const bool divides = divergence.weighted() || divergence.exponent() < 1;
  const double floor = divides ? weight_floor<Real>() : std::numeric_limits<double>::min();
  const HostGenerator generator(divergence, settings.custom);
  require(!options.bandit || !generator.cuts_off(),
          "a bandit must keep trying every learner, but {} cuts weights to 0; use tsallis:0.5",
          generator.custom() ? "this generator" : divergence.name());
  return {generator, divergence.weighted(),
          Distribution(prior, options.batch, learners, floor, "prior")};
}

/// s′(π / w) less its maximum. Left out where that is 0 for everyone.
template <class Real>
Buffer<Real> upload_scores(Backend& backend, const Penalty& penalty, Table<const Real>& table) {
  const Distribution& prior = penalty.prior();
  std::vector<double> tops;
  bool level = true;
  for (Index row = 0; row < prior.rows(); ++row) {
    tops.push_back(penalty.top_ratio(row));
    level = level && std::ranges::all_of(prior.distinct(row), [&](double weight) {
              return penalty.allows(weight) && penalty.ratio(weight) == tops.back();
            });
  }
  if (level) return {};
  return prior.upload(backend, table, [&](Index row, double weight) {
    if (!penalty.allows(weight)) return -HUGE_VAL;
    return penalty.generator().score(penalty.ratio(weight), tops[static_cast<std::size_t>(row)]);
  });
}

}  // namespace

template <class Real>
RuleState<Real>::RuleState(Backend& backend, Index learners, const Settings& settings,
                           const AggregatorOptions& options, StatusArrays status_arrays)
    : penalty_(penalty_of<Real>(learners, settings, options)),
      budgets_(options, penalty_, std::numeric_limits<Real>::epsilon()),
      geometry_(backend, settings.divergence, penalty_.prior(), settings.divergence.weighted()),
      job_template_{.problems = options.batch,
                    .learners = learners,
                    .geometry = geometry_.geometry,
                    .status_arrays = status_arrays,
                    .mirror = settings.mirror,
                    .automatic = settings.rate.automatic() && !settings.panel,
                    .relative = settings.relative,
                    .corrected = settings.corrected,
                    .forecasting = settings.forecasting,
                    .gradient = settings.gradient,
                    .loss = Access::kind(loss_of(options).value_or(Loss())),
                    .level = static_cast<Real>(Access::level(loss_of(options).value_or(Loss()))),
                    .seed = options.seed,
                    .first_id = options.first_id} {
  const auto allocate = [&](Buffer<Real>& buffer, Table<Real>& table) {
    buffer = Buffer<Real>::zeros(backend, options.batch * learners);
    table = {buffer.data(), 0, learners, 1};
  };
  allocate(weights_, job_template_.weights);
  allocate(totals_, job_template_.totals);
  if (RoundsJob<Real>::compensated) allocate(total_errors_, job_template_.total_errors);
  if (!settings.panel) {
    allocate(sums_, job_template_.sums);
    if (RoundsJob<Real>::compensated) allocate(sum_errors_, job_template_.sum_errors);
    prior_scores_ = upload_scores(backend, penalty_, job_template_.prior);
    start_weights(backend);
  }
  start_running_totals(backend, settings);
  job_template_.bandit = options.bandit;
  if (settings.custom != nullptr) adopt(backend, *settings.custom);
  if (options.bandit || options.average || !options.criteria.empty() ||
      settings.custom != nullptr) {
    budget_arrays_ = {backend, budgets_, options.average, job_template_};
  }
  if (!options.levels.empty()) quantiles_.emplace(backend, options.levels, job_template_);
  if (settings.panel) {
    panel_.emplace(backend, *settings.panel, options, job_template_);
    return;
  }
  if (settings.transport) {
    transport_.emplace(backend, *settings.transport, options, budgets_, job_template_);
  }
  runner_ = backend.prepare(job_template_);
  if (budgets_.given() && !transport_) start_within_budget();
}

template <class Real>
void RuleState<Real>::adopt(Backend& backend, const CustomMaths& custom) {
  job_template_.custom = custom.kernels(job_template_.geometry.form);
  require(backend.device() == Device::cpu || job_template_.custom.grid != nullptr,
          "this program has no CUDA kernels for its own generator or loss in this precision; "
          "define a bregot::experimental::OnCuda for them in a file that nvcc compiles");
  if (custom.slope) {
    const double most = 1 / static_cast<double>(job_template_.geometry.least);
    require(std::isfinite(static_cast<Real>(custom.slope(most))),
            "the generator's slope at {} is {}, but it must be finite up to there, where one "
            "learner has all the weight",
            most, custom.slope(most));
  }
  custom_parameters_ = {backend, custom.parameters};
  job_template_.custom.parameters = custom_parameters_.data();
}

template <class Real>
void RuleState<Real>::start_within_budget() {
  RoundsJob<Real> job = job_template_;
  job.start = job.learn = true;
  job.forecasting = job.gradient = job.corrected = job.relative = job.bandit = false;
  job.rounds = 1;
  job.values = {totals_.data(), 0, job.learners, 1};  // Zeros, which adding them keeps.
  runner_->run(job);
}

template <class Real>
const Buffer<Real>& RuleState<Real>::weights() {
  if (panel_) {
    RoundsJob<Real> job = job_template_;
    job.rounds = 1;
    job.traced_weights = job_template_.weights;
    run_rule(job);
  }
  return weights_;
}

template <class Real>
void RuleState<Real>::run(const RoundsJob<Real>& job) {
  if (!quantiles_) return run_rule(job);
  quantiles_->run(job, [this](const RoundsJob<Real>& part) { run_rule(part); });
}

template <class Real>
void RuleState<Real>::run_rule(const RoundsJob<Real>& job) {
  if (panel_) return panel_->run(job);
  if (transport_) return transport_->run(job, *runner_);
  runner_->run(job);
}

template <class Real>
void RuleState<Real>::start_weights(Backend& backend) {
  const Distribution& prior = penalty_.prior();
  std::vector<Real> values;
  for (Index row = 0; row < prior.rows(); ++row) {
    for (const double weight : prior.distinct(row)) values.push_back(static_cast<Real>(weight));
  }
  Operand<const Real> source;
  source.data = values.data();
  source.placement = {{1, job_template_.problems, job_template_.learners},
                      {0, prior.rows() > 1 ? job_template_.learners : 0, prior.uniform() ? 0 : 1}};
  upload(backend, weights_.data(), source);
}

template <class Real>
void RuleState<Real>::start_running_totals(Backend& backend, const Settings& settings) {
  const std::vector<double>& rates = settings.rate.values();
  std::vector<RunningTotals> starts(static_cast<std::size_t>(job_template_.problems));
  for (Index problem = 0; problem < job_template_.problems; ++problem) {
    const auto index = static_cast<std::size_t>(problem);
    RunningTotals& start = starts[index];
    if (problem < penalty_.prior().rows()) {
      start.ratio = penalty_.top_ratio(problem);
      start.radius = job_template_.automatic ? penalty_.radius(problem) : 0;
      require(start.radius < std::numeric_limits<Real>::max(),
              "under {} this prior is too uneven for the automatic rate, since R = {} is out of "
              "this precision's range; give a rate",
              penalty_.generator().custom() ? "this generator" : settings.divergence.name(),
              start.radius);
    } else {
      start = starts.front();
    }
    start.rate = job_template_.automatic ? HUGE_VAL : 0;
    if (!rates.empty()) start.rate = rates[rates.size() == 1 ? 0 : index];
  }
  running_ = {backend, starts};
  job_template_.running = running_.data();
}

template <class Real>
std::vector<double> RuleState<Real>::learner_losses(Index first, Index problems) const {
  const auto read = [&](const Buffer<Real>& buffer) {
    return buffer.read(first * job_template_.learners, problems * job_template_.learners);
  };
  const std::vector<Real> totals = read(totals_);
  std::vector<double> losses(totals.begin(), totals.end());
  if (RoundsJob<Real>::compensated) {
    std::ranges::transform(losses, read(total_errors_), losses.begin(), std::plus{});
  }
  return losses;
}

template <class Real>
std::optional<double> RuleState<Real>::prior_penalty(Index problem, Index learner,
                                                     const RunningTotals& running,
                                                     const BudgetState& budget_state) const {
  // These learn from something else than the losses, or play something else than they learn from.
  if (panel_ || job_template_.corrected || job_template_.bandit ||
      (budget_state.capped != 0 && budget_state.partly_awake > 0))
    return {};
  if (transport_) return transport_->prior_penalty(problem, learner, running);
  if (budget_state.capped != 0 && penalty_.generator().barrier()) {
    // The comparison leaks a little to the prior, which must then be within the budget too.
    const Distribution& prior = penalty_.prior();
    double spend = 0;
    for (Index i = 0; i < job_template_.learners; ++i) {
      spend += prior.at(prior.row_of(problem), i) * budgets_.cost(problem, i);
    }
    if (spend > 0) return {};
  }
  return penalty_.prior_penalty(problem, learner, running);
}

template <class Real>
Account RuleState<Real>::account(Index problem, const RunningTotals& running,
                                 const BudgetState& budget_state,
                                 std::span<const double> losses) const {
  Index best = -1;
  for (Index i = 0; i < job_template_.learners; ++i) {
    if (budgets_.affords(problem, i) && (best < 0 || losses[i] < losses[best])) best = i;
  }
  Account account{.rounds = running.rounds,
                  .idle_rounds = running.idle,
                  .skipped_rounds = running.skipped,
                  .mixture_loss = running.mixture_loss,
                  .uniform_loss = running.uniform_loss,
                  .best_learner = best,
                  .best_loss = losses[best],
                  .rate = running.rate};
  if (!panel_ && (!transport_ || transport_->has_gap())) account.gap = running.gap;
  if (job_template_.forecasting && !job_template_.bandit)
    account.forecast_loss = running.forecast_loss;
  account.regret = account.forecast_loss.value_or(account.mixture_loss) - account.best_loss;

  if (!job_template_.bandit && !panel_) {
    account.gap_bound = transport_ ? transport_->gap_bound(problem, running)
                                   : penalty_.gap_bound(problem, running, job_template_.automatic);
  }
  if (const auto start = prior_penalty(problem, best, running, budget_state)) {
    account.regret_bound = *start + running.gap;
    if (account.gap_bound) account.a_priori_bound = *start + *account.gap_bound;
  }

  if (job_template_.costs)
    account.spending = budgets_.spending(problem, budget_state, running.learned());
  if (job_template_.costs || job_template_.bandit) account.drawn_loss = budget_state.drawn_loss;
  if (!budgets_.given()) return account;
  // The penalty is convex, so that of a mixture is at most the mixture of its atoms'.
  const auto mixture = budget_prior(losses, budgets_.criteria(), budgets_.budget(problem));
  double least = 0;
  double bound = running.gap;
  for (Index i = 0; i < job_template_.learners; ++i) {
    if (mixture[i] == 0) continue;
    least += mixture[i] * losses[i];
    bound += mixture[i] * prior_penalty(problem, i, running, budget_state).value_or(HUGE_VAL);
  }
  account.best_mixture_loss = least;
  if (std::isfinite(bound)) account.mixture_regret_bound = bound;
  return account;
}

template <class Real>
std::vector<Account> RuleState<Real>::accounts(Index first, Index problems) {
  const std::vector<double> losses = learner_losses(first, problems);
  const auto learners = static_cast<std::size_t>(job_template_.learners);
  const std::vector<RunningTotals> running = running_.read(first, problems);
  const std::vector<BudgetState> budget_states =
      budget_arrays_.budget_states.read(first, job_template_.extended() ? problems : 0);
  std::vector<Account> accounts;
  accounts.reserve(running.size());
  for (std::size_t k = 0; k < running.size(); ++k) {
    accounts.push_back(account(first + static_cast<Index>(k), running[k],
                               budget_states.empty() ? BudgetState{} : budget_states[k],
                               std::span(losses).subspan(k * learners, learners)));
  }
  if (transport_) transport_->amend(first, accounts, job_template_.status_arrays);
  if (quantiles_) quantiles_->amend(first, accounts);
  return accounts;
}

template <class Real>
void RuleState<Real>::visit_state(StateVisitor& visitor) {
  if (!panel_) visitor.rows("weights", weights_);
  visitor.rows("sums", sums_);
  visitor.rows("sum_errors", sum_errors_);
  visitor.rows("totals", totals_);
  visitor.rows("total_errors", total_errors_);
  visitor.rows("means", budget_arrays_.means);
  visitor.rows("mean_errors", budget_arrays_.mean_errors);
  visitor.records(running_, [](RunningTotals& running, auto visit) {
    visit("rounds", running.rounds);
    visit("idle", running.idle);
    visit("skipped", running.skipped);
    visit("mixture_loss", running.mixture_loss);
    visit("forecast_loss", running.forecast_loss);
    visit("uniform_loss", running.uniform_loss);
    visit("gap", running.gap);
    visit("rate", running.rate);
    visit("radius", running.radius);
    visit("variation", running.variation);
    visit("range_sum", running.range_sum);
    visit("range_max", running.range_max);
    visit("magnitude", running.magnitude);
    visit("least", running.least);
    visit("top", running.top);
    visit("ratio", running.ratio);
  });
  visitor.records(budget_arrays_.budget_states, [](BudgetState& budget_state, auto visit) {
    visit("price", budget_state.price);
    visit("slack", budget_state.slack);
    visit("spend_sum", budget_state.spend_sum);
    visit("spend_max", budget_state.spend_max);
    visit("drawn_sum", budget_state.drawn_sum);
    visit("drawn_max", budget_state.drawn_max);
    visit("drawn_loss", budget_state.drawn_loss);
    visit("drowsy", budget_state.partly_awake);
  });
  if (quantiles_) visitor.rows("quantile_losses", quantiles_->losses());
  if (transport_) visitor.within("transport", [&] { transport_->visit_state(visitor); });
  if (panel_) visitor.within("panel", [&] { panel_->visit_state(visitor); });
}

template class RuleState<float>;
template class RuleState<double>;

}  // namespace bregot::detail

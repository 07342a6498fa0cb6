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
  const HostGenerator generator(divergence, settings.own);
  require(!options.bandit || !generator.cuts_off(),
          "a bandit must keep trying every learner, but {} cuts weights to 0; use tsallis:0.5",
          generator.own() ? "this generator" : divergence.name());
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
                           const AggregatorOptions& options, FaultLog faults)
    : penalty_(penalty_of<Real>(learners, settings, options)),
      budgets_(options, penalty_, std::numeric_limits<Real>::epsilon()),
      geometry_(backend, settings.divergence, penalty_.prior(), settings.divergence.weighted()),
      model_{.problems = options.batch,
             .learners = learners,
             .geometry = geometry_.geometry,
             .faults = faults,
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
  allocate(weights_, model_.weights);
  allocate(totals_, model_.totals);
  if (RoundsJob<Real>::compensated) allocate(total_errors_, model_.total_errors);
  if (!settings.panel) {
    allocate(sums_, model_.sums);
    if (RoundsJob<Real>::compensated) allocate(sum_errors_, model_.sum_errors);
    prior_scores_ = upload_scores(backend, penalty_, model_.prior);
    start_weights(backend);
  }
  start_progress(backend, settings);
  model_.bandit = options.bandit;
  if (settings.own != nullptr) adopt(backend, *settings.own);
  if (options.bandit || options.average || !options.criteria.empty() || settings.own != nullptr) {
    purses_ = {backend, budgets_, options.average, model_};
  }
  if (!options.levels.empty()) quantiles_.emplace(backend, options.levels, model_);
  if (settings.panel) {
    panel_.emplace(backend, *settings.panel, options, model_);
    return;
  }
  if (settings.transport) {
    transport_.emplace(backend, *settings.transport, options, budgets_, model_);
  }
  runner_ = backend.prepare(model_);
  if (budgets_.given() && !transport_) start_within_budget();
}

template <class Real>
void RuleState<Real>::adopt(Backend& backend, const OwnMaths& own) {
  model_.own = own.kernels(model_.geometry.form);
  require(backend.device() == Device::cpu || model_.own.grid != nullptr,
          "this program has no CUDA kernels for its own generator or loss in this precision; "
          "define a bregot::experimental::OnCuda for them in a file that nvcc compiles");
  if (own.slope) {
    const double most = 1 / static_cast<double>(model_.geometry.least);
    require(std::isfinite(static_cast<Real>(own.slope(most))),
            "the generator's slope at {} is {}, but it must be finite up to there, where one "
            "learner has all the weight",
            most, own.slope(most));
  }
  own_parameters_ = {backend, own.parameters};
  model_.own.parameters = own_parameters_.data();
}

template <class Real>
void RuleState<Real>::start_within_budget() {
  RoundsJob<Real> job = model_;
  job.start = job.learn = true;
  job.forecasting = job.gradient = job.corrected = job.relative = job.bandit = false;
  job.rounds = 1;
  job.values = {totals_.data(), 0, job.learners, 1};  // Zeros, which adding them keeps.
  runner_->run(job);
}

template <class Real>
const Buffer<Real>& RuleState<Real>::weights() {
  if (panel_) {
    RoundsJob<Real> job = model_;
    job.rounds = 1;
    job.traced_weights = model_.weights;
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
  source.placement = {{1, model_.problems, model_.learners},
                      {0, prior.rows() > 1 ? model_.learners : 0, prior.uniform() ? 0 : 1}};
  upload(backend, weights_.data(), source);
}

template <class Real>
void RuleState<Real>::start_progress(Backend& backend, const Settings& settings) {
  const std::vector<double>& rates = settings.rate.values();
  std::vector<Progress> starts(static_cast<std::size_t>(model_.problems));
  for (Index problem = 0; problem < model_.problems; ++problem) {
    const auto index = static_cast<std::size_t>(problem);
    Progress& start = starts[index];
    if (problem < penalty_.prior().rows()) {
      start.ratio = penalty_.top_ratio(problem);
      start.radius = model_.automatic ? penalty_.radius(problem) : 0;
      require(start.radius < std::numeric_limits<Real>::max(),
              "under {} this prior is too uneven for the automatic rate, since R = {} is out of "
              "this precision's range; give a rate",
              penalty_.generator().own() ? "this generator" : settings.divergence.name(),
              start.radius);
    } else {
      start = starts.front();
    }
    start.rate = model_.automatic ? HUGE_VAL : 0;
    if (!rates.empty()) start.rate = rates[rates.size() == 1 ? 0 : index];
  }
  progress_ = {backend, starts};
  model_.progress = progress_.data();
}

template <class Real>
std::vector<double> RuleState<Real>::learner_losses(Index first, Index problems) const {
  const auto read = [&](const Buffer<Real>& buffer) {
    return buffer.read(first * model_.learners, problems * model_.learners);
  };
  const std::vector<Real> totals = read(totals_);
  std::vector<double> losses(totals.begin(), totals.end());
  if (RoundsJob<Real>::compensated) {
    std::ranges::transform(losses, read(total_errors_), losses.begin(), std::plus{});
  }
  return losses;
}

template <class Real>
std::optional<double> RuleState<Real>::head_start(Index problem, Index learner,
                                                  const Progress& progress,
                                                  const Purse& purse) const {
  // These learn from something else than the losses, or play something else than they learn from.
  if (panel_ || model_.corrected || model_.bandit || (purse.capped != 0 && purse.drowsy > 0))
    return {};
  if (transport_) return transport_->head_start(problem, learner, progress);
  if (purse.capped != 0 && penalty_.generator().barrier()) {
    // The comparison leaks a little to the prior, which must then be within the budget too.
    const Distribution& prior = penalty_.prior();
    double spend = 0;
    for (Index i = 0; i < model_.learners; ++i) {
      spend += prior.at(prior.row_of(problem), i) * budgets_.cost(problem, i);
    }
    if (spend > 0) return {};
  }
  return penalty_.head_start(problem, learner, progress);
}

template <class Real>
Account RuleState<Real>::account(Index problem, const Progress& progress, const Purse& purse,
                                 std::span<const double> losses) const {
  Index best = -1;
  for (Index i = 0; i < model_.learners; ++i) {
    if (budgets_.affords(problem, i) && (best < 0 || losses[i] < losses[best])) best = i;
  }
  Account account{.rounds = progress.rounds,
                  .idle_rounds = progress.idle,
                  .skipped_rounds = progress.skipped,
                  .mixture_loss = progress.mixture_loss,
                  .uniform_loss = progress.uniform_loss,
                  .best_learner = best,
                  .best_loss = losses[best],
                  .rate = progress.rate};
  if (!panel_ && (!transport_ || transport_->has_gap())) account.gap = progress.gap;
  if (model_.forecasting && !model_.bandit) account.forecast_loss = progress.forecast_loss;
  account.regret = account.forecast_loss.value_or(account.mixture_loss) - account.best_loss;

  if (!model_.bandit && !panel_) {
    account.gap_bound = transport_ ? transport_->gap_bound(problem, progress)
                                   : penalty_.gap_bound(problem, progress, model_.automatic);
  }
  if (const auto start = head_start(problem, best, progress, purse)) {
    account.regret_bound = *start + progress.gap;
    if (account.gap_bound) account.a_priori_bound = *start + *account.gap_bound;
  }

  if (model_.costs) account.spending = budgets_.spending(problem, purse, progress.learned());
  if (model_.costs || model_.bandit) account.drawn_loss = purse.drawn_loss;
  if (!budgets_.given()) return account;
  // The penalty is convex, so that of a mixture is at most the mixture of its atoms'.
  const auto mixture = budget_prior(losses, budgets_.criteria(), budgets_.budget(problem));
  double least = 0;
  double bound = progress.gap;
  for (Index i = 0; i < model_.learners; ++i) {
    if (mixture[i] == 0) continue;
    least += mixture[i] * losses[i];
    bound += mixture[i] * head_start(problem, i, progress, purse).value_or(HUGE_VAL);
  }
  account.best_mixture_loss = least;
  if (std::isfinite(bound)) account.mixture_regret_bound = bound;
  return account;
}

template <class Real>
std::vector<Account> RuleState<Real>::accounts(Index first, Index problems) {
  const std::vector<double> losses = learner_losses(first, problems);
  const auto learners = static_cast<std::size_t>(model_.learners);
  const std::vector<Progress> progress = progress_.read(first, problems);
  const std::vector<Purse> purses = purses_.purses.read(first, model_.extended() ? problems : 0);
  std::vector<Account> accounts;
  accounts.reserve(progress.size());
  for (std::size_t k = 0; k < progress.size(); ++k) {
    accounts.push_back(account(first + static_cast<Index>(k), progress[k],
                               purses.empty() ? Purse{} : purses[k],
                               std::span(losses).subspan(k * learners, learners)));
  }
  if (transport_) transport_->amend(first, accounts, model_.faults);
  if (quantiles_) quantiles_->amend(first, accounts);
  return accounts;
}

template <class Real>
void RuleState<Real>::keep(Keeper& keeper) {
  if (!panel_) keeper.rows("weights", weights_);
  keeper.rows("sums", sums_);
  keeper.rows("sum_errors", sum_errors_);
  keeper.rows("totals", totals_);
  keeper.rows("total_errors", total_errors_);
  keeper.rows("means", purses_.means);
  keeper.rows("mean_errors", purses_.mean_errors);
  keeper.records(progress_, [](Progress& progress, auto visit) {
    visit("rounds", progress.rounds);
    visit("idle", progress.idle);
    visit("skipped", progress.skipped);
    visit("mixture_loss", progress.mixture_loss);
    visit("forecast_loss", progress.forecast_loss);
    visit("uniform_loss", progress.uniform_loss);
    visit("gap", progress.gap);
    visit("rate", progress.rate);
    visit("radius", progress.radius);
    visit("variation", progress.variation);
    visit("range_sum", progress.range_sum);
    visit("range_max", progress.range_max);
    visit("magnitude", progress.magnitude);
    visit("least", progress.least);
    visit("top", progress.top);
    visit("ratio", progress.ratio);
  });
  keeper.records(purses_.purses, [](Purse& purse, auto visit) {
    visit("price", purse.price);
    visit("slack", purse.slack);
    visit("spend_sum", purse.spend_sum);
    visit("spend_max", purse.spend_max);
    visit("drawn_sum", purse.drawn_sum);
    visit("drawn_max", purse.drawn_max);
    visit("drawn_loss", purse.drawn_loss);
    visit("drowsy", purse.drowsy);
  });
  if (quantiles_) keeper.rows("quantile_losses", quantiles_->losses());
  if (transport_) keeper.within("transport", [&] { transport_->keep(keeper); });
  if (panel_) keeper.within("panel", [&] { panel_->keep(keeper); });
}

template class RuleState<float>;
template class RuleState<double>;

}  // namespace bregot::detail

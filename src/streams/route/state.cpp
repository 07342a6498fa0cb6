#include "src/streams/route/state.hpp"

#include <random>
#include <utility>

#include "src/core/text/text.hpp"
#include "src/solvers/transport/cost_fields.hpp"
#include "src/solvers/transport/coupling.hpp"
#include "src/streams/route/arguments.hpp"

namespace bregot::detail::route {
namespace {

std::uint64_t entropy() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

double mean_or_nan(double sum, Index count) {
  return count == 0 ? std::numeric_limits<double>::quiet_NaN() : sum / static_cast<double>(count);
}

}  // namespace

RouterState::RouterState(const std::vector<RouterModel>& given, const RouterOptions& given_options)
    : seed(given_options.seed ? *given_options.seed : entropy()),
      explore(given_options.explore),
      scale(given_options.loss_range),
      switching(given_options.switching),
      switching_fee(given_options.switching_fee) {
  check_options(given_options);
  require(!given_options.budget || !given_options.total, "give a budget or a total, not both");
  check_size(std::ssize(given), given_options.features);
  if (switching) require_switching_cost(*switching, std::ssize(given));

  const auto width = static_cast<std::size_t>(given_options.features);
  traffic = {.standardiser = Standardiser(width),
             .budget = Budget(given_options),
             .awaited = std::vector<double>(given.size()),
             .last_weights = std::vector<double>(switching ? given.size() : 0)};
  costs = CostEstimator(width);
  for (const RouterModel& model : given) {
    require_new(model);
    models.push_back({.name = model.name, .cost = model.cost});
    costs.add_model(model.cost);
  }
  std::vector<double> log_costs(given.size());
  std::ranges::transform(given, log_costs.begin(),
                         [&](const RouterModel& model) { return log_cost(model.cost); });
  losses = LossEstimator(log_costs, width);
  tickets = OpenTickets(width, given_options.max_open);
}

RouterOptions RouterState::options() const {
  RouterOptions found{.features = features(),
                      .seed = seed,
                      .explore = explore,
                      .loss_range = scale.range(),
                      .max_open = tickets.max_open(),
                      .switching = switching,
                      .switching_fee = switching_fee};
  traffic.budget.describe(found);
  return found;
}

RouterAccount RouterState::account() const {
  RouterAccount found{.requests = traffic.requests,
                      .open = tickets.size(),
                      .expired = tickets.expired(),
                      .cancelled = cancelled,
                      .ignored = ignored,
                      .spent = traffic.budget.spent(),
                      .estimated = tickets.estimated(),
                      .credit = traffic.budget.credit(),
                      .price = price(traffic.budget) * scale.unit(),
                      .trust = losses.trust(),
                      .switches = traffic.switches,
                      .switching_cost = traffic.switching_cost,
                      .planned_switching_cost = traffic.planned_switching_cost,
                      .models = {}};
  for (std::size_t i = 0; i < models.size(); ++i) {
    const ModelRecord& model = models[i];
    found.models.push_back({.name = model.name,
                            .retired = model.retired,
                            .cost = model.cost,
                            .draws = model.draws,
                            .losses = model.losses,
                            .mean_loss = mean_or_nan(model.loss_sum, model.losses),
                            .level = scale.unscaled(losses.level(i)),
                            .deviation = losses.deviation(i) * scale.unit(),
                            .mean_cost = mean_or_nan(model.cost_sum, model.costs)});
  }
  return found;
}

void RouterState::fade_losses() {
  // As for the losses that those requests usually bring, so that rare verdicts last longer.
  double seen = 0;
  for (const ModelRecord& model : models) seen += static_cast<double>(model.losses);
  const Index passed = traffic.requests - std::exchange(faded_until, traffic.requests);
  if (passed > 0)
    losses.fade(seen * static_cast<double>(passed) / static_cast<double>(traffic.requests));
}

void RouterState::learn_loss(std::size_t model, Values x, double loss) {
  constexpr double awaited_fading = 0.01;
  if (scale.narrows_at(loss)) losses.restart();
  losses.learn(model, x, scale.scaled(loss));
  if (const double factor = scale.widen(losses.noise_ratio()); factor > 1)
    losses.widen_unit(factor);
  traffic.await_one_less(model);
  for (double& count : traffic.awaited) count = count < 1e-9 ? 0 : (1 - awaited_fading) * count;
}

void RouterState::require_new(const RouterModel& model) const {
  check_model(model);
  const auto same = std::ranges::find(models, model.name, &ModelRecord::name);
  if (same == models.end()) return;
  refuse("there is already a {}model named {}", same->retired ? "retired " : "", quote(model.name));
}

double RouterState::log_cost(double cost) const {
  if (cost > 0) return std::log(cost);
  // A free model counts as far cheaper than the budget or, without one, than the dearest.
  const double budget = traffic.budget.per_request();
  const double dearest = std::ranges::max_element(models, {}, &ModelRecord::cost)->cost;
  return std::log(std::max(budget < unlimited ? budget : dearest, 1 / largest_number) / 100);
}

RouterState::RouterState(const Checkpoint& checkpoint) {
  const Fields& fields = CheckpointAccess::open(checkpoint, Checkpoint::Kind::router, false);
  Checkpoint copy = checkpoint;
  ListVisitor lists(copy, "router", true);
  visit_state(lists);
  try {
    const SettingReader get(fields, "");
    if (get.has("switching")) switching = read_cost(get, "switching", std::ssize(models));
    if (switching) require_switching_cost(*switching, std::ssize(models));
    check_size(std::ssize(models), features());
    check_options(options());
  } catch (const ArgumentError& error) {
    damaged("{}", error.what());
  }
  const std::size_t count = models.size();
  const std::size_t width = losses.features();
  const auto is_model_or_none = [&](Index i) { return i >= -1 && i < std::ssize(models); };
  lists.require(losses.models() == count && costs.models() == count && costs.features() == width &&
                traffic.standardiser.size() == width && traffic.awaited.size() == count &&
                traffic.last_weights.size() == (switching ? count : 0) &&
                is_model_or_none(traffic.last_model) && is_model_or_none(traffic.last_coupled) &&
                faded_until >= 0 && faded_until <= traffic.requests &&
                tickets.suit(count, width, traffic.requests));
}

Checkpoint RouterState::into_checkpoint() && {
  Fields fields;
  if (switching) write_cost(SettingWriter(fields, ""), "switching", *switching);
  Checkpoint checkpoint = CheckpointAccess::make(std::move(fields), Checkpoint::Kind::router, false,
                                                 std::ssize(models), 1);
  ListVisitor lists(checkpoint, "router", false);
  visit_state(lists);
  return checkpoint;
}

void RouterState::visit_state(ListVisitor& lists) {
  lists("seed", seed);
  lists("explore", explore);
  lists("switching_fee", switching_fee);
  lists("scale", scale);
  std::vector<ModelRecord> records(models.begin(), models.end());
  lists("models", records);
  models.assign(records.begin(), records.end());
  lists("losses", losses);
  lists("costs", costs);
  traffic.visit_state(lists);
  lists("tickets", tickets);
  lists("faded_until", faded_until);
  lists("cancelled", cancelled);
  lists("ignored", ignored);
}

void ModelRecord::visit_state(ListVisitor& lists) {
  lists("name", name);
  lists("cost", cost);
  lists("cost_since", cost_since);
  lists("retired", retired);
  lists("draws", draws);
  lists("losses", losses);
  lists("loss_sum", loss_sum);
  lists("costs", costs);
  lists("cost_sum", cost_sum);
}

void Traffic::visit_state(ListVisitor& lists) {
  lists("requests", requests);
  lists("features", standardiser);
  lists("budget", budget);
  lists("awaited", awaited);
  lists("last_model", last_model);
  lists("last_weights", last_weights);
  lists("last_coupled", last_coupled);
  lists("switches", switches);
  lists("switching_cost", switching_cost);
  lists("planned_switching_cost", planned_switching_cost);
}

}  // namespace bregot::detail::route

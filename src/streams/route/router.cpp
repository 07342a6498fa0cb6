#include "bregot/router.hpp"

#include <mutex>

#include "src/core/memory.hpp"
#include "src/core/text/text.hpp"
#include "src/streams/route/chooser.hpp"

namespace bregot {

using namespace detail::route;
using detail::require;

struct [[gnu::visibility("hidden")]] Router::State : RouterState {
  explicit State(RouterState&& state)
      : RouterState(std::move(state)),
        chooser(models.size(), switching),
        next(traffic),
        x(losses.features()) {
    tickets.reserve_usual();
  }

  /// Chooses, and changes nothing yet.
  void plan(View<const double> given, const RequestOptions& requests, const Choices& choices) {
    next = traffic;
    chooser.choose(*this, next, given, requests, choices);
  }

  void issue(View<const double> given, const RequestOptions& requests, const Choices& choices) {
    tickets.make_room(std::ssize(choices.tickets));
    plan(given, requests, choices);
    for (std::size_t i = 0; const Ticket& ticket : choices.tickets) {
      tickets.add({.id = ticket.id,
                   .number = ++traffic.requests,
                   .model = ticket.index,
                   .reserved = ticket.reserved,
                   .allowance = choices.allowances[i]},
                  choices.features.subspan(i * x.size(), x.size()));
      ++models[ticket.index].draws;
      ++i;
    }
    std::swap(traffic, next);
  }

  void take_loss(OpenTicket& ticket, double loss) {
    fade_losses();
    learn_loss(ticket.model, tickets.features(ticket), loss);
    ModelRecord& model = models[ticket.model];
    ++model.losses;
    model.loss_sum += loss;
    ticket.has_loss = true;
  }

  void take_cost(OpenTicket& ticket, double cost) {
    traffic.budget.charge(cost - ticket.reserved);
    ModelRecord& model = models[ticket.model];
    ++model.costs;
    model.cost_sum += cost;
    ticket.has_cost = true;
    if (ticket.number <= model.cost_since) return;
    costs.learn(ticket.model, tickets.features(ticket), cost);
    costs.fade_others(ticket.model, traffic.budget.cannot_repay(costs.mean(ticket.model)));
    costs.note_overrun(ticket.model, cost - ticket.reserved);
  }

  [[nodiscard]] Index index_of(std::string_view name) const {
    const auto found = std::ranges::find(models, name, &ModelRecord::name);
    if (found != models.end()) return found - models.begin();
    std::vector<std::string> names(models.size());
    std::ranges::transform(models, names.begin(), &ModelRecord::name);
    detail::refuse("no model is named {}; there are {}", detail::quote(name),
                   detail::quote_all(names));
  }

  std::mutex mutex;
  std::mutex saving;  // So that an older checkpoint never replaces a newer one.
  Chooser chooser;
  Traffic next;
  std::vector<double> x;
};

Router::Router(const std::vector<RouterModel>& models, const RouterOptions& options)
    : state_(std::make_unique<State>(RouterState(models, options))) {}

Router::Router(const Checkpoint& checkpoint)
    : state_(std::make_unique<State>(RouterState(checkpoint))) {}

Router Router::load(const std::filesystem::path& path) { return Router(Checkpoint::load(path)); }

Router::Router(Router&&) noexcept = default;
Router& Router::operator=(Router&&) noexcept = default;
Router::~Router() = default;

Ticket Router::choose(View<const double> features, const RequestOptions& request) {
  const std::scoped_lock lock(state_->mutex);
  Ticket ticket;
  double allowance = 0;
  state_->issue(features, request, {{&ticket, 1}, state_->x, {&allowance, 1}});
  return ticket;
}

std::vector<Ticket> Router::choose_many(Index count, View<const double> features,
                                        const RequestOptions& requests) {
  const std::scoped_lock lock(state_->mutex);
  const Index max_open = state_->tickets.max_open();
  require(count >= 0 && count <= max_open,
          "a batch has from 0 to max_open = {} requests, or some would expire at once; not {}",
          max_open, count);
  const Index numbers = state_->features() + std::ssize(state_->models) + 8;
  detail::require_host_memory(static_cast<double>(count * numbers) * sizeof(double), "the batch");
  std::vector<Ticket> tickets(count);
  std::vector<double> x(count * state_->features());
  std::vector<double> allowances(count);
  state_->issue(features, requests, {tickets, x, allowances});
  return tickets;
}

std::vector<double> Router::probabilities(View<const double> features,
                                          const RequestOptions& request) const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<double> found;
  Ticket ticket;
  double allowance = 0;
  state_->plan(features, {request.allowed, request.costs, &found},
               {{&ticket, 1}, state_->x, {&allowance, 1}});
  if (request.probabilities != nullptr) *request.probabilities = found;
  return found;
}

RoutePrediction Router::predict(View<const double> features) const {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  read_features(features, 1, state.features(), state.x);
  state.next.standardiser = state.traffic.standardiser;
  state.next.standardiser.take(state.x);

  RoutePrediction found{std::vector<double>(state.losses.own_slopes().stride()), {}};
  state.losses.own_slopes().multiply(state.x, found.losses);
  found.losses.resize(state.models.size());
  found.costs.resize(state.models.size());
  const double shared = state.losses.shared_effect(state.x);
  const double trust = state.losses.trust();
  const double size = state.costs.size(state.x);
  for (std::size_t i = 0; i < state.models.size(); ++i) {
    found.losses[i] =
        state.scale.unscaled(state.losses.level(i) + shared + trust * found.losses[i]);
    found.costs[i] = state.costs.mean(i) * size;
  }
  return found;
}

bool Router::feedback(std::int64_t id, const CallResult& result) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  require(result.loss || result.cost, "feedback needs a loss, a cost or both");
  if (result.loss) check_loss(*result.loss, state.scale.range());
  if (result.cost) check_cost(*result.cost, "the cost");
  OpenTicket* const ticket = state.tickets.find(id);
  if (ticket == nullptr || (result.loss && ticket->has_loss) || (result.cost && ticket->has_cost)) {
    ++state.ignored;
    return false;
  }
  if (result.loss) state.take_loss(*ticket, *result.loss);
  if (result.cost) state.take_cost(*ticket, *result.cost);
  if (ticket->has_loss && ticket->has_cost) state.tickets.close(*ticket);
  return true;
}

bool Router::cancel(std::int64_t id) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  OpenTicket* const ticket = state.tickets.find(id);
  if (ticket == nullptr || ticket->has_loss || ticket->has_cost) {
    ++state.ignored;
    return false;
  }
  state.traffic.budget.withdraw(ticket->allowance, ticket->reserved);
  state.traffic.await_one_less(ticket->model);
  state.tickets.close(*ticket);
  ++state.cancelled;
  return true;
}

void Router::learn(View<const double> features, std::span<const Index> models,
                   View<const double> losses, View<const double> costs) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  const Index count = std::ssize(models);
  const Index width = state.features();
  detail::require_host_memory(static_cast<double>(count * width) * sizeof(double), "the calls");
  std::vector<double> rows(count * width);
  read_features(features, count, width, rows);
  const Rows<double> all_losses(losses, 1, count, true, "losses", "calls");
  const Rows<double> all_costs(costs, 1, count, true, "costs", "calls");
  const auto known = [](const Rows<double>& values, Index call) {
    return values.given() && !std::isnan(values(0, call));
  };

  Index judged = 0;
  for (Index t = 0; t < count; ++t) {
    judged += known(all_losses, t) ? 1 : 0;
    try {
      require(models[t] >= 0 && models[t] < std::ssize(state.models), "there is no model {}",
              models[t]);
      if (known(all_losses, t)) check_loss(all_losses(0, t), state.scale.range());
      if (known(all_costs, t)) check_cost(all_costs(0, t), "the cost");
    } catch (const ArgumentError& error) {
      detail::refuse("call {}: {}", t, error.what());
    }
  }
  // Once and before them all, so that a log may be sorted in any way.
  state.losses.fade(static_cast<double>(judged));
  for (Index t = 0; t < count; ++t) {
    const std::span x = std::span(rows).subspan(t * width, width);
    state.traffic.standardiser.take(x);
    if (known(all_losses, t)) state.learn_loss(models[t], x, all_losses(0, t));
    if (known(all_costs, t)) state.costs.learn(models[t], x, all_costs(0, t));
  }
}

Index Router::add(const RouterModel& model, const std::optional<Cost>& switching) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  const Index index = std::ssize(state.models);
  state.require_new(model);
  check_size(index + 1, state.features());
  require(switching || !state.switching,
          "switching: this router has a switching cost, so give that among all {} models",
          index + 1);
  require(!switching || state.switching, "switching: this router was made without one");
  if (switching) detail::require_switching_cost(*switching, index + 1);

  // All that can fail is done on copies.
  LossEstimator losses = state.losses;
  CostEstimator costs = state.costs;
  Traffic traffic = state.traffic;
  losses.add_model(state.log_cost(model.cost));
  costs.add_model(model.cost);
  traffic.awaited.push_back(0);
  if (switching) traffic.last_weights.push_back(0);
  Traffic next = traffic;
  Chooser chooser(index + 1, switching);
  state.models.push_back({.name = model.name, .cost = model.cost});

  state.losses = std::move(losses);
  state.costs = std::move(costs);
  state.traffic = std::move(traffic);
  state.next = std::move(next);
  state.chooser = std::move(chooser);
  state.switching = switching;
  return index;
}

void Router::retire(std::string_view name) {
  const std::scoped_lock lock(state_->mutex);
  ModelRecord& model = state_->models[state_->index_of(name)];
  require(model.retired || std::ranges::count(state_->models, false, &ModelRecord::retired) > 1,
          "{} is the last model; add another before you retire it", detail::quote(name));
  model.retired = true;
}

void Router::set_cost(std::string_view name, double cost) {
  const std::scoped_lock lock(state_->mutex);
  const Index index = state_->index_of(name);
  check_cost(cost, "the cost");
  ModelRecord& model = state_->models[index];
  if (cost == model.cost) return;  // A service may apply its price list again and again.
  model.cost = cost;
  model.cost_since = state_->traffic.requests;
  state_->costs.reset_model(index, cost);
}

void Router::set_budget(double budget) {
  check_budget(budget, "budget");
  const std::scoped_lock lock(state_->mutex);
  state_->traffic.budget.set_per_request(budget);
}

void Router::set_total(double total, Index requests) {
  check_options({.total = total, .requests = requests});
  const std::scoped_lock lock(state_->mutex);
  Budget& budget = state_->traffic.budget;
  require(total > budget.spent(), "total must be above the {} that is spent, not {}",
          budget.spent(), total);
  require(requests > budget.requests(), "requests must be above the {} so far, not {}",
          budget.requests(), requests);
  check_options({.total = total - budget.spent(), .requests = requests - budget.requests()});
  budget.set_total(total, requests);
}

std::vector<std::string_view> Router::models() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<std::string_view> names(state_->models.size());
  std::ranges::transform(state_->models, names.begin(), &ModelRecord::name);
  return names;
}

Index Router::index_of(std::string_view name) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->index_of(name);
}

RouterOptions Router::options() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->options();
}

RouterAccount Router::account() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->account();
}

Checkpoint Router::checkpoint() const {
  std::unique_lock lock(state_->mutex);
  RouterState copy = *state_;  // NOLINT(cppcoreguidelines-slicing): the rest is workspace.
  lock.unlock();
  return std::move(copy).into_checkpoint();
}

void Router::save(const std::filesystem::path& path) const {
  const std::scoped_lock lock(state_->saving);
  checkpoint().save(path);
}

}  // namespace bregot

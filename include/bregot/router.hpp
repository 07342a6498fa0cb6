// Chooses a model for each live request, within a budget. docs/router.md has the method.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bregot/checkpoint.hpp"
#include "bregot/cost.hpp"
#include "bregot/error.hpp"
#include "bregot/view.hpp"

namespace bregot {

/// No allowed model fits in what is left of a router's `total`. Nothing has changed.
class BREGOT_API BudgetExhausted : public Error {
 public:
  using Error::Error;
};

struct RouterModel {
  std::string name;
  double cost = 0;  ///< What a call usually costs, in the budget's unit.
};

struct RouterOptions {
  /// b, the mean cost that a request may have in the long run; +inf for no limit.
  std::optional<double> budget{};
  /// These two stand for a `budget` of total / requests, and make `total` a ceiling.
  std::optional<double> total{};
  std::optional<Index> requests{};
  Index features = 0;                   ///< d, how many numbers describe a request.
  std::optional<std::uint64_t> seed{};  ///< By default from the system, so that replicas differ.
  double burst = 10;                    ///< How far spending may run ahead, in multiples of b.
  double max_credit = 1000;             ///< How much may be saved up without a total, likewise.
  double explore = 0;                   ///< The share of uniform draws.
  std::array<double, 2> loss_range{0, 1};
  Index max_open = 100'000;  ///< Beyond so many open tickets, the oldest expire.
  /// What it costs to go from one model to another. Each draw is then coupled to the last.
  std::optional<Cost> switching{};
  /// The loss that a unit of that cost is worth. The router then moves only when that pays.
  double switching_fee = 0;
};

/// What may limit or inform one choice. Each has a value for every model, retired ones included.
struct RequestOptions {
  View<const bool> allowed{};  ///< Left out: all.
  View<const double> costs{};  ///< The caller's estimates, in place of the router's.
  /// Receives each model's chance. Use the same vector again, and nothing is allocated.
  std::vector<double>* probabilities = nullptr;
};

struct Ticket {
  std::int64_t id = 0;  ///< Positive, and all that `feedback` needs.
  Index index = 0;
  std::string_view model{};  ///< Valid as long as the router.
  double probability = 0;    ///< The chance that this model had, given all that came before.
  double reserved = 0;       ///< The estimate that counts as spent until the real cost comes.
};

/// What is known of a call. Either part may be left out.
struct CallResult {
  std::optional<double> loss{};
  std::optional<double> cost{};
};

/// What the router expects of each model for one request.
struct RoutePrediction {
  std::vector<double> losses;  ///< Within the range of losses.
  std::vector<double> costs;
};

struct RouterAccount {
  struct Model {
    std::string name;
    bool retired = false;
    double cost = 0;  ///< The usual one, as it was given.
    Index draws = 0;
    Index losses = 0;      ///< Those that came for its tickets.
    double mean_loss = 0;  ///< Of those; NaN if none.
    double level = 0;      ///< The loss that is expected for an average request,
    double deviation = 0;  ///< and the standard deviation of that.
    double mean_cost = 0;  ///< Of the real costs that came; NaN if none.
  };

  Index requests = 0;
  Index open = 0;  ///< Tickets that wait for their loss, their cost or both.
  Index expired = 0;
  Index cancelled = 0;
  Index ignored = 0;     ///< Calls of `feedback` and `cancel` that returned false.
  double spent = 0;      ///< The real costs, and the reserved ones where none came.
  double estimated = 0;  ///< The part of that which open tickets can still correct.
  double credit = 0;     ///< What the budget has allowed and is not spent; negative for a debt.
  double price = 0;      ///< The loss that a unit of cost is worth at present.
  /// How far the features count, from 0 to 2. It starts at 1, and follows how well they predict.
  double trust = 0;
  Index switches = 0;  ///< Draws of another model than the last.
  /// With the option `switching`, what they cost, and what their chances would have one expect.
  double switching_cost = 0;
  double planned_switching_cost = 0;
  std::vector<Model> models;
};

/// Learns which model serves which request best, from feedback that may be late or missing, and
/// keeps real spending within a budget. It runs on the CPU, in double.
///
/// Every call is safe from any thread. One that throws changes nothing. `choose`, `feedback` and
/// `cancel` do not allocate.
class BREGOT_API Router {
 public:
  Router(const std::vector<RouterModel>& models, const RouterOptions& options);
  /// Goes on from a checkpoint, with its open tickets, to the same bits.
  explicit Router(const Checkpoint& checkpoint);
  static Router load(const std::filesystem::path& path);
  Router(Router&&) noexcept;
  Router& operator=(Router&&) noexcept;
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router();

  /// Draws a model for a request with these features, [d], and opens a ticket.
  [[nodiscard]] Ticket choose(View<const double> features = {}, const RequestOptions& request = {});
  /// `choose` for `count` requests in turn, with the same results, or else for none. The features
  /// are [count, d]. `allowed` and `costs` are [p] or [count, p], and the probabilities [count, p].
  [[nodiscard]] std::vector<Ticket> choose_many(Index count, View<const double> features = {},
                                                const RequestOptions& requests = {});
  /// The chances that `choose` would give now. Nothing changes.
  [[nodiscard]] std::vector<double> probabilities(View<const double> features = {},
                                                  const RequestOptions& request = {}) const;
  [[nodiscard]] RoutePrediction predict(View<const double> features = {}) const;

  /// Takes a ticket's loss, its cost or both, each once. Returns false, and takes neither, if the
  /// ticket is not open or already has one of them.
  bool feedback(std::int64_t id, const CallResult& result);
  bool feedback(const Ticket& ticket, const CallResult& result) {
    return feedback(ticket.id, result);
  }
  /// For a model that did not run: the request then neither spends nor adds to the credit. Returns
  /// false if the ticket is not open, or has had feedback.
  bool cancel(std::int64_t id);
  bool cancel(const Ticket& ticket) { return cancel(ticket.id); }

  /// Learns from calls that had no ticket, such as a log's. They count neither as requests nor as
  /// spending. The features are [n, d]; `losses` and `costs` are [n] or left out, with NaN for
  /// those that are not known.
  void learn(View<const double> features, std::span<const Index> models, View<const double> losses,
             View<const double> costs = {});

  /// Appends a model, and returns its index. With the option `switching`, give that among all
  /// models, old and new.
  Index add(const RouterModel& model, const std::optional<Cost>& switching = {});
  /// The model is never chosen again, and its open tickets still settle. No index moves.
  void retire(std::string_view name);
  /// Gives a model a new usual cost. If that differs, it forgets what the calls have cost.
  void set_cost(std::string_view name, double cost);
  /// Changes b from the next request on. A `total` stays as a ceiling.
  void set_budget(double budget);
  /// Sets the ceiling, and the number of requests that it is for. Both count from the router's
  /// first request, and what is left of them gives b.
  void set_total(double total, Index requests);

  /// The names, by index. They are valid as long as the router.
  [[nodiscard]] std::vector<std::string_view> models() const;
  /// Throws `ArgumentError` if no model has that name.
  [[nodiscard]] Index index_of(std::string_view name) const;
  /// As they stand now, with `budget` and `seed` filled in.
  [[nodiscard]] RouterOptions options() const;
  [[nodiscard]] RouterAccount account() const;

  [[nodiscard]] Checkpoint checkpoint() const;
  /// Replaces the file at once, as `Checkpoint::save` does. Other calls wait only for the copy.
  void save(const std::filesystem::path& path) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot

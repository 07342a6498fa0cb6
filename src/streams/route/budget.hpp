// The credit, the price that follows from it, and the ceiling of a total.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "bregot/router.hpp"
#include "src/core/checkpoint/list_visitor.hpp"

namespace bregot::detail::route {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

class Budget {
 public:
  Budget() = default;
  /// From options that have been checked.
  explicit Budget(const RouterOptions& options)
      : total_(options.total.value_or(unlimited)),
        planned_(options.requests.value_or(1)),
        per_request_(options.budget.value_or(total_ / static_cast<double>(planned_))),
        burst_(options.burst),
        max_credit_(options.max_credit) {}

  void describe(RouterOptions& options) const {
    options.budget = per_request_;
    options.burst = burst_;
    options.max_credit = max_credit_;
    if (!has_total()) return;
    options.total = total_;
    options.requests = planned_;
  }

  [[nodiscard]] bool has_total() const { return total_ < unlimited; }
  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double per_request() const { return per_request_; }
  [[nodiscard]] double credit() const { return credit_; }
  [[nodiscard]] double spent() const { return spent_; }
  /// Without those that were cancelled.
  [[nodiscard]] Index requests() const { return requests_; }

  /// Counts a request, and returns what that added to the credit.
  double admit() {
    ++requests_;
    const double before = credit_;
    margin_ *= 1 - margin_fading;
    add_credit(per_request_);
    return credit_ - before;
  }
  /// A negative amount is a refund.
  void charge(double amount) {
    spent_ = std::max(spent_ + amount, 0.0);
    add_credit(-amount);
  }
  /// Takes back an `admit`, and the charge that followed it.
  void withdraw(double allowance, double reserved) {
    --requests_;
    spent_ = std::max(spent_ - reserved, 0.0);
    // After a cut of the budget, both have shrunk with the savings.
    add_credit((reserved - allowance) * (allowance > per_request_ ? per_request_ / allowance : 1));
  }
  /// For a request whose best model was over the `limit`, by how much dearer that was than the next
  /// best. The price is then too low to do the rationing, and the limit does it blindly.
  void note_shortfall(double amount) {
    margin_ =
        std::min(margin_ + margin_step * std::min(amount / per_request_, 1.0), max_credit_ / 2);
  }
  /// Whether the debt is past the `burst`, and calls of that cost only add to it.
  [[nodiscard]] bool cannot_repay(double cost) const { return limit() < 0 && cost >= per_request_; }

  /// The loss that a unit of cost is worth. It falls slowly with savings, so that it holds steady
  /// over easy and hard requests. If `steep`, it rises fast with debt, to spare the `burst`.
  [[nodiscard]] double price(bool steep) const {
    const double steady = std::min(std::sqrt(static_cast<double>(std::max<Index>(requests_, 1))),
                                   max_credit_ / exponent_at_max_credit);
    const double savings = credit_ / per_request_ - margin_;
    const double scale = steep && savings < 0 ? std::min(steady, debt_scale) : steady;
    const double exponent = std::clamp(-savings / scale, -30.0, 30.0);
    return first_price / per_request_ * std::exp(exponent);
  }

  /// The most that a request may reserve.
  [[nodiscard]] double limit() const {
    return per_request_ < unlimited ? credit_ + burst_ * per_request_ : unlimited;
  }
  /// What is left of the total. Rounding in the sum must not refuse the last planned request.
  [[nodiscard]] double left() const { return total_ * (1 + 1e-12) - spent_; }
  /// The same less what the planned requests to come need, if their cheapest model costs that.
  /// Costs vary, so they keep something between that and their budget.
  [[nodiscard]] double spare(double cheapest) const {
    const double even = total_ / static_cast<double>(planned_);
    const double pace = std::min(per_request_, even);
    const auto to_come = static_cast<double>(std::max<Index>(planned_ - requests_, 0));
    return left() - to_come * std::min(pace, (cheapest + pace) / 2);
  }

  /// Savings shrink with the budget, so that a cut takes effect at once. A debt stays.
  void set_per_request(double budget) {
    if (credit_ > 0) credit_ *= std::min(budget / per_request_, 1.0);
    per_request_ = budget;
    add_credit(0);
  }
  /// What is left is spread over the requests to come, which settles any savings or debt.
  void set_total(double total, Index requests) {
    total_ = total;
    planned_ = requests;
    per_request_ = (total - spent_) / static_cast<double>(requests - requests_);
    credit_ = 0;
  }

  void visit_state(ListVisitor& lists) {
    lists("total", total_);
    lists("planned_requests", planned_);
    lists("per_request", per_request_);
    lists("burst", burst_);
    lists("max_credit", max_credit_);
    lists("requests", requests_);
    lists("credit", credit_);
    lists("margin", margin_);
    lists("spent", spent_);
    lists.require(total_ > 0 && planned_ > 0 && per_request_ > 0 && burst_ >= 0 &&
                  max_credit_ >= 1 && std::isfinite(credit_ + margin_ + spent_));
  }

 private:
  static constexpr double first_price = 0.1;  // Of one request's budget, with no credit.
  static constexpr double debt_scale = 5;     // So many requests' budgets of debt multiply it by e.
  static constexpr double exponent_at_max_credit = 10;
  static constexpr double margin_step = 0.5;
  static constexpr double margin_fading = 1e-4;

  void add_credit(double amount) {
    // A total is there to be spent, and is its own cap.
    const double most = has_total() ? total_ : max_credit_ * per_request_;
    credit_ = per_request_ < unlimited ? std::min(credit_ + amount, most) : 0;
  }

  double total_ = unlimited;
  Index planned_ = 1;
  double per_request_ = unlimited;
  double burst_ = 0;
  double max_credit_ = 1;
  Index requests_ = 0;
  double credit_ = 0;
  double margin_ = 0;  // The part of the credit that the price leaves out, in requests' budgets.
  double spent_ = 0;
};

}  // namespace bregot::detail::route

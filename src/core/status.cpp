#include "bregot/status.hpp"

#include <fmt/core.h>

#include <utility>

namespace bregot {
namespace {

std::string summarise(const std::vector<Status>& statuses) {
  Index count = 0;
  for (const Status& status : statuses) count += status.count;
  const std::string first = statuses.at(0).message();
  return count > 1 ? fmt::format("{} (the first of {} cases of bad data)", first, count) : first;
}

}  // namespace

std::string Status::reason() const {
  switch (cause) {
    case Cause::value:
      if (from_solver) return fmt::format("the loss {} is not finite", value);
      return fmt::format("the value {} of an awake learner is not finite", value);
    case Cause::target:
      return fmt::format("the target {} is not finite", value);
    case Cause::zero_target:
      return "the target is 0, and the percentage loss divides by it";
    case Cause::label:
      return fmt::format("the target is {}, but this loss needs -1 or 1", value);
    case Cause::refused_target:
      return fmt::format("the loss does not allow the target {}", value);
    case Cause::wakefulness:
      return fmt::format("the wakefulness {} is not between 0 and 1", value);
    case Cause::overflow:
      return fmt::format("with the {} {}, a loss or a running total overflows in this precision",
                         learner < 0 ? "target" : "value", value);
    case Cause::unaffordable:
      return fmt::format("every awake learner costs more than the budget, {}", value);
    case Cause::score:
      return fmt::format("the score {} is neither finite nor -inf", value);
    case Cause::no_score:
      return "every score that may have weight is -inf";
    case Cause::weight:
      return fmt::format("the weight {} is negative or not finite", value);
    case Cause::mass:
      return fmt::format("the weights sum to {}, but their mass must be positive and finite",
                         value);
    case Cause::unequal_mass:
      return fmt::format("the marginals must have equal mass, but one has {} times another's",
                         value);
    case Cause::infeasible:
      return "the problem is infeasible: the forbidden moves leave no coupling of these marginals";
    case Cause::unconverged:
      return fmt::format(
          "the solver did not converge; its residual is {}. Raise its max_iterations or its "
          "tolerance",
          value);
    case Cause::feature:
      return fmt::format("the feature is {}, which is not finite", value);
    case Cause::class_label:
      return fmt::format("the target is {}, which is not the index of a class", value);
    case Cause::prediction:
      return "the features are finite, but this learner's forecast overflows in this precision";
    case Cause::step:
      return "the score, loss or step overflows in this precision; lower the rate, or standardise";
    case Cause::sparse_row:
      if (value < 0) return "the offsets of a sparse row must rise, within the entries";
      return fmt::format("the sparse row has {} entries, more than sparse_entries", value);
    case Cause::sparse_index:
      return fmt::format(
          "the index {} of a sparse row must be a feature's, and above the one before it", value);
    case Cause::gradient:
      return fmt::format("the gradient {} is not finite", value);
    case Cause::outcome:
      return fmt::format("the target is {}, but the log loss needs 0 or 1", value);
    case Cause::probability:
      return fmt::format("the forecast is {}, but the log loss needs a probability, from 0 to 1",
                         value);
    case Cause::price:
      return fmt::format(
          "the price relative {} is negative; it is a price over the one before, not a return",
          value);
    case Cause::missing:
      return "the value is missing, but that puts no learner to sleep for a bandit, or under a "
             "budget with a delay or blocks";
    case Cause::not_drawn:
      return fmt::format(
          "the feedback is for learner {}, which cannot have been drawn: it does not exist, sleeps "
          "or has no weight",
          value);
    default:
      return "no bad data";
  }
}

std::string Status::message() const {
  const bool normaliser = cause == Cause::score || cause == Cause::no_score;
  const char* culprit =
      cause == Cause::feature ? "feature" : (cause == Cause::gradient ? "parameter" : "learner");
  return fmt::format("{} {}, {} {}{} (counting from 0): {}", from_solver ? "call" : "round", round,
                     normaliser ? "row" : "problem", problem,
                     learner < 0 ? "" : fmt::format(", {} {}", culprit, learner), reason());
}

DataError::DataError(std::vector<Status> statuses)
    : Error(summarise(statuses)),
      statuses_(std::make_shared<const std::vector<Status>>(std::move(statuses))) {}

}  // namespace bregot

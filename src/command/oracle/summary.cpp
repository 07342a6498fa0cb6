// What `bregot oracle` prints for people.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "oracle/oracle.hpp"
#include "output/layout.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_lines = 20;

std::string short_name(const OracleOutcome& outcome, Index learner) {
  return printable(outcome.name(learner), most_name_width);
}

std::string switches(std::size_t count) {
  return count == 1 ? "1 switch" : fmt::format("{} switches", count);
}

std::string heading(const OracleSettings& settings, const OracleOutcome& outcome) {
  std::string data =
      counted(outcome.learners.size(), "learner") + ", " + counted(outcome.rounds, "round");
  if (outcome.idle_rounds > 0) data += fmt::format(" ({} with nobody awake)", outcome.idle_rounds);
  if (settings.has_wealth()) data += ", price relatives";
  if (settings.target && settings.loss) {
    data += fmt::format(", forecasts of {} under the {} loss", quote(*settings.target),
                        settings.loss->name());
  }
  std::string kind = "the best " + settings.kind_name() + " mixture";
  if (settings.kind == OracleKind::expert) kind = "the best learner";
  if (settings.kind == OracleKind::switches) {
    kind = "the best path with at most " + switches(static_cast<std::size_t>(settings.switches));
  }
  return aligned({{"Data", data}, {"Oracle", kind + ", in hindsight"}, {"Ran on", "cpu, f64"}}, 0);
}

std::string losses(const OracleSettings& settings, const OracleOutcome& outcome) {
  const Oracle& oracle = outcome.oracle;
  const bool square = settings.loss == square_loss();
  std::vector<Row> rows = {{"Loss", "total", "per round"}};
  if (square || settings.has_wealth()) rows.back().emplace_back(square ? "RMSE" : "wealth");
  const auto add = [&](const std::string& label, double total) {
    const double mean = total / static_cast<double>(outcome.rounds - outcome.idle_rounds);
    Row& row = rows.emplace_back(Row{"  " + label, figure(total), figure(mean)});
    if (rows.front().size() > row.size())
      row.push_back(figure(square ? std::sqrt(mean) : std::exp(-total)));
  };
  if (settings.kind == OracleKind::switches) {
    const std::size_t made = oracle.path.size() - 1;
    add("path, " + switches(made), oracle.loss);
    // Halving shows what the switches buy in a few lines.
    for (std::size_t fewer = made / 2; fewer > 0; fewer /= 2)
      add("with " + switches(fewer), oracle.losses_by_switches[fewer]);
  } else if (settings.kind != OracleKind::expert) {
    add(settings.kind_name() + " mixture", oracle.loss);
  }
  add("best learner: " + short_name(outcome, oracle.best_learner), outcome.best_loss());
  std::string text = aligned(rows, 3);
  if (outcome.has_sleepers)
    text += "  A sleeper stands for the mean of the learners that are awake.\n";
  if (!oracle.converged)
    text += fmt::format("  The search did not converge: the best may be up to {} less.\n",
                        figure(oracle.gap));
  return text;
}

std::string rest(std::size_t count, std::string_view noun) {
  return count > most_lines
             ? fmt::format("  And {}; --json has all.\n", counted(count - most_lines, noun))
             : "";
}

/// The learners with weight, heaviest first; for the best learner, all by their loss.
std::string weights(const OracleSettings& settings, const OracleOutcome& outcome) {
  const Oracle& oracle = outcome.oracle;
  std::vector<std::size_t> order;
  for (std::size_t learner = 0; learner < oracle.weights.size(); ++learner) {
    const bool ranked =
        settings.kind == OracleKind::expert && !std::isnan(oracle.learner_losses[learner]);
    if (ranked || oracle.weights[learner] != 0) order.push_back(learner);
  }
  std::ranges::sort(order, {}, [&](std::size_t learner) {
    return std::tuple(-std::abs(oracle.weights[learner]), oracle.learner_losses[learner], learner);
  });
  const bool linear = settings.kind == OracleKind::linear;
  std::vector<Row> rows = {{"Weights", "weight", "total loss"}};
  for (const std::size_t learner : std::span(order).first(std::min(order.size(), most_lines))) {
    const double weight = oracle.weights[learner];
    rows.push_back({"  " + short_name(outcome, static_cast<Index>(learner)),
                    linear ? figure(weight) : percent(weight),
                    figure(oracle.learner_losses[learner])});
    if (!linear) rows.back().push_back(bar(weight));
  }
  return aligned(rows, 2) + rest(order.size(), "other");
}

std::string path(const OracleOutcome& outcome) {
  const std::span<const Segment> segments = outcome.oracle.path;
  std::vector<Row> rows = {{"Path", "from round", "to round"}};
  for (const auto& [first, rounds, learner] :
       segments.first(std::min(segments.size(), most_lines))) {
    rows.push_back({"  " + short_name(outcome, learner), std::to_string(first + 1),
                    std::to_string(first + rounds)});
  }
  return aligned(rows, 2) + rest(segments.size(), "more segment");
}

}  // namespace

std::string summary(const OracleSettings& settings, const OracleOutcome& outcome) {
  return fmt::format("{}\n{}\n{}", heading(settings, outcome), losses(settings, outcome),
                     outcome.oracle.path.empty() ? weights(settings, outcome) : path(outcome));
}

}  // namespace bregot::command

#include "curve.hpp"

#include <vector>

#include "layout.hpp"
#include "text.hpp"

namespace bregot::command {

std::string curve(const RunSettings& settings, const Outcome& outcome) {
  std::vector<Row> rows = {
      {"Per round", "mixture", "mixture", "draws", "draws", "best mixture", "best learner"},
      {"  budget", "spend", "loss", "spend", "loss", "loss", "loss", "name"}};
  for (const Run& run : outcome.runs) {
    const Account& account = run.account;
    const Spending spent = account.spending.value_or(Spending{});
    const auto mean = [&](double total) { return figure(run.per_round(total)); };
    rows.push_back({"  " + figure(run.budget.value_or(0)), figure(spent.mean), mean(run.loss()),
                    figure(spent.drawn_mean), mean(account.drawn_loss.value_or(0)),
                    mean(account.best_mixture_loss.value_or(0)), mean(account.best_loss),
                    printable(outcome.best_learner(run), most_name_width)});
  }
  std::string text =
      aligned(rows, 6) + "  The best are chosen in hindsight, among those within the budget.\n";
  if (outcome.runs.front().account.forecast_loss) {
    text +=
        "  The mixture's loss is that of its forecast, for which every learner runs; the others "
        "are\n"
        "  those of one learner a round. If you will run one, use --gradient off.\n";
  }
  if (settings.options.bandit) {
    text += "  Running every learner would spend " +
            figure(outcome.full_spend(outcome.runs.front())) + " a round.\n";
  }
  return text;
}

}  // namespace bregot::command

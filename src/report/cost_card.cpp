// Loss against cost.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "src/report/chart.hpp"
#include "src/report/findings.hpp"
#include "src/report/frontier.hpp"
#include "src/report/page.hpp"

namespace bregot::report {
namespace {

struct Learners {
  const Subject& subject;
  std::vector<Point> points{};  // Cost, and loss per round.

  [[nodiscard]] std::string hint(std::size_t learner) const {
    return fmt::format("{}: cost {}, loss {}", shortened(subject.learner(learner), 100),
                       number(points[learner].x), number(points[learner].y));
  }
};

void draw_learners(Chart& chart, const Axis& x, const Axis& y, const Learners& learners) {
  const bool few = learners.points.size() <= most_named;
  std::set<std::pair<double, double>> taken;
  for (std::size_t i = 0; i < learners.points.size(); ++i) {
    const Point point = learners.points[i];
    const double height = y.place(point.y);
    if (std::isnan(height) || height < 0 || height > 1) continue;
    if (few) {
      chart.dot(point, "rest", 4, learners.hint(i));
    } else if (taken.emplace(std::floor(x.place(point.x) * 50), std::floor(height * 20)).second) {
      chart.dot(point, "rest", 3.5);
    }
  }
  chart.legend("learners", "dot rest");
}

/// The mixtures' points, the cheapest first, and those of their draws if they are another matter.
std::vector<Series> mixtures(const Findings& findings, const ChartedRun& run,
                             std::vector<std::string>& names) {
  const Subject& subject = findings.subject;
  std::vector<std::size_t> problems = {run.problem};
  if (subject.sweep) {
    const std::size_t count = findings.accounts.size();
    problems = evenly_spaced(count, most_listed_runs);
    std::ranges::sort(problems, {}, [&](std::size_t problem) { return subject.budget(problem); });
  }
  std::vector<Series> series = {{"mixture", ink}, {"its draws", colour(2)}};
  for (const std::size_t problem : problems) {
    const Account& account = findings.accounts[problem];
    const Spending spent = account.spending.value_or(Spending{});
    names.push_back(subject.sweep ? shortened(subject.run(problem), 100) : "this run");
    series[0].points.push_back({spent.mean, per_round(account, loss_of(account))});
    series[1].points.push_back(
        {spent.drawn_mean, per_round(account, account.drawn_loss.value_or(unknown))});
  }
  if (!subject.options.bandit && !findings.accounts[run.problem].forecast_loss) series.pop_back();
  return series;
}

}  // namespace

std::string cost_card(const Findings& findings, const ChartedRun& run) {
  const Account& account = findings.accounts[run.problem];
  const std::vector<double>& criteria = findings.subject.options.criteria;
  if (learned(account) == 0) return "";
  Learners learners{findings.subject};
  std::vector<double> losses;
  Range costs;
  for (std::size_t i = 0; i < criteria.size(); ++i) {
    learners.points.push_back({criteria[i], per_round(account, run.losses[i])});
    if (std::isfinite(learners.points[i].y)) losses.push_back(learners.points[i].y);
    costs.add(criteria[i]);
  }
  std::vector<std::string> names;
  const std::vector<Series> runs = mixtures(findings, run, names);
  for (const Point& point : runs.front().points) costs.add(point.x);
  Axis x = Axis::over(costs, costs.is_vast());
  x.title = shortened(findings.criterion(), 30) + " per round";

  // A few hopeless learners must not flatten the rest.
  const std::vector<std::size_t> candidates = efficient(learners.points, x);
  Range heights = range_of(runs);
  for (const std::size_t learner : candidates) heights.add(learners.points[learner].y);
  if (!losses.empty()) {
    const auto median = losses.begin() + std::ssize(losses) / 2;
    std::ranges::nth_element(losses, median);
    heights.add(*median);
    heights.add(std::min(std::ranges::max(losses), 2 * heights.high - heights.low));
  }
  const Axis y = Axis::over(heights, heights.is_vast());

  Chart chart(x, y);
  draw_learners(chart, x, y, learners);
  const std::vector<std::size_t> corners = draw_hull(chart, x, learners.points, candidates);
  for (std::size_t i = corners.size(); i-- > 0;) {
    const Point point = learners.points[corners[i]];
    if (corners.size() <= 40) chart.dot(point, colour(1), 4, learners.hint(corners[i]));
    chart.caption(point, findings.subject.learner(corners[i]));
  }
  for (std::size_t i = runs.size(); i-- > 0;) {
    chart.line(runs[i]);
    chart.legend(runs[i].name, "dot " + runs[i].style);
    for (std::size_t j = 0; j < names.size(); ++j) {
      const Point point = runs[i].points[j];
      chart.dot(point, runs[i].style, names.size() > 30 ? 3 : 6,
                fmt::format("{}: spend {}, loss {}", names[j], number(point.x), number(point.y)));
    }
  }
  std::string note =
      "Loss per round; lower and further left is better. The line of fixed weights is the best "
      "that "
      "drawing one learner a round could do, chosen in hindsight.";
  if (account.forecast_loss && !findings.subject.options.bandit) {
    note += " The mixture’s forecast needs every learner to run; its draws do not.";
  }
  const auto above = std::ranges::count_if(losses, [&](double loss) { return loss > y.high; });
  if (above > 0)
    note += " Above the chart: " + counted(static_cast<double>(above), "learner") + '.';
  const char* title = "Accuracy against cost";
  return card(title, chart.html(title, true), note, findings.subject.sweep);
}

}  // namespace bregot::report

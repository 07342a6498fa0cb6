// One run's headline figures and curves, and the comparison of several runs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/report/chart.hpp"
#include "src/report/findings.hpp"
#include "src/report/page.hpp"

namespace bregot::report {
namespace {

std::string best_title(const Subject& subject) {
  return subject.options.budgets.empty() ? "Best learner" : "Best affordable learner";
}

std::string best_name(const Subject& subject, const Account& account) {
  if (learned(account) == 0) return "none yet";
  return subject.learner(static_cast<std::size_t>(account.best_learner));
}

std::string headline(const Findings& findings, std::size_t problem) {
  const Subject& subject = findings.subject;
  const Account& account = findings.accounts[problem];
  const Measure measure(subject);
  const double loss = measure.of(account, loss_of(account));
  const auto rival = [&](const std::string& name, double total) {
    const double other = measure.of(account, total);
    return tile(name, number(other), compared("the mixture", loss, other));
  };
  std::string tiles =
      tile("Mixture: " + measure.name(), number(loss), "total loss " + number(loss_of(account))) +
      rival((subject.options.budgets.empty() ? "Best: " : "Best in budget: ") +
                best_name(subject, account),
            account.best_loss) +
      rival("Uniform mix", account.uniform_loss);
  if (account.uncorrected_loss) tiles += rival("Uncorrected", *account.uncorrected_loss);
  if (account.calibrated) tiles += rival("After calibration", account.quantile_loss.value_or(0));
  std::string remark = account.regret < 0 ? "ahead of the best learner" : "";
  if (account.regret_bound && std::isfinite(*account.regret_bound)) {
    remark = "its bound is " + number(*account.regret_bound);
  }
  tiles += tile("Regret", number(account.regret), remark);
  if (!account.intervals.empty() && account.intervals.back().rounds > 0) {
    const IntervalAccount& widest = account.intervals.back();
    tiles += tile("Coverage at " + level_name(widest.level), percent(widest.coverage()),
                  "mean width " + number(widest.width / static_cast<double>(widest.rounds)));
  }
  if (account.spending && learned(account) > 0) {
    const double budget = subject.budget(problem);
    tiles += tile("Spend per round: " + findings.criterion(), number(account.spending->mean),
                  "peak " + number(account.spending->most) +
                      (std::isnan(budget) ? "" : ", budget " + number(budget)));
  }
  return block("tiles", tiles);
}

std::string set_aside(const Subject& subject, std::vector<SetAside> learners) {
  constexpr std::size_t most = 5;
  std::ranges::sort(learners, {}, [](SetAside its) { return std::pair(-its.rounds, its.learner); });
  std::string text = "Set aside as far from the other forecasts:";
  for (const auto& [learner, rounds] : std::span(learners).first(std::min(learners.size(), most))) {
    text += fmt::format(" {} in {},", subject.learner(static_cast<std::size_t>(learner)),
                        counted(static_cast<double>(rounds), "round"));
  }
  if (learners.size() > most) return fmt::format("{} and {} more. ", text, learners.size() - most);
  text.back() = '.';
  return text + ' ';
}

std::string remarks(const Subject& subject, const Account& account) {
  std::string text;
  if (account.idle_rounds > 0) {
    text += counted(static_cast<double>(account.idle_rounds), "round") + " had nobody awake. ";
  }
  if (account.skipped_rounds > 0) {
    text += counted(static_cast<double>(account.skipped_rounds), "round") + " had bad data. ";
  }
  if (!account.set_aside.empty()) text += set_aside(subject, account.set_aside);
  if (account.uncorrected_loss) {
    text +=
        "The mixture’s forecasts are corrected for bias, so the weights alone do not give them. ";
  }
  if (account.calibrated) {
    text += "The quantiles are calibrated. The mixture’s figures and charts are from before that. ";
  }
  if (subject.options.bandit) {
    text += "The rule saw only the drawn learner, so the others’ losses may be estimates.";
  }
  return paragraph(text);
}

std::string curves(std::string_view title, const ChartedRun& run, std::span<const Series> lines,
                   const Axis& y, std::string_view note) {
  return card(title, line_chart(title, Axis::of_rounds(run.samples), y, lines), note);
}

std::string loss_cards(const Findings& findings, const ChartedRun& run) {
  const Account& account = findings.accounts[run.problem];
  const auto best = [&](const Sample& sample) {
    return value_of(sample.losses, static_cast<std::size_t>(account.best_learner),
                    sample.learned == 0 ? 0 : unknown);
  };
  std::vector<Series> lines = {
      {"mixture", ink, totals_of(run.samples, &Sample::loss)},
      {"best learner: " + best_name(findings.subject, account),
       run.style(static_cast<std::size_t>(account.best_learner)), totals_of(run.samples, best)},
      {"uniform mix", "soft dashed", totals_of(run.samples, &Sample::uniform_loss)}};
  if (account.uncorrected_loss) {
    lines.push_back({"without the correction", colour(4) + " dashed",
                     totals_of(run.samples, &Sample::uncorrected_loss)});
  }
  std::string note = "The best learner is chosen in hindsight.";
  if (std::ranges::any_of(lines[1].points, [](Point point) { return std::isnan(point.y); })) {
    note += fmt::format(" It is drawn where it was among the best {}.", kept_losses);
  }
  const std::string totals =
      curves("Cumulative loss", run, lines, Axis::over(range_of(lines)), note);

  // Totals that differ by a few percent lie on top of each other; their differences do not.
  const std::span rivals = std::span(lines).subspan(1);
  for (Series& rival : rivals) {
    for (std::size_t i = 0; i < run.samples.size(); ++i) rival.points[i].y -= run.samples[i].loss;
  }
  Range range = range_of(rivals);
  range.add(0);
  Range close = range_of(rivals.first(1));
  if (account.uncorrected_loss) {
    for (const Point& point : rivals.back().points) close.add(point.y);
  }
  close.add(0);
  note = "Their cumulative loss minus the mixture’s: above 0, the mixture is ahead.";
  if (const double height = close.high - close.low; height > 0 && range.high > 20 * height) {
    range.high = close.high + 2 * height;
    note += " The lead on the uniform mix runs off the chart.";
  }
  return totals + curves("The mixture’s lead", run, rivals, Axis::over(range), note);
}

std::string regret_card(const ChartedRun& run) {
  std::vector<Series> lines = {{"regret", ink, totals_of(run.samples, &Sample::regret)}};
  const bool bounded = std::ranges::any_of(
      run.samples, [](const Sample& at) { return at.learned > 0 && std::isfinite(at.bound); });
  if (bounded) {
    lines.push_back({"bound", colour(3) + " dashed", totals_of(run.samples, &Sample::bound)});
  }
  Range range = range_of(lines);
  range.add(0);
  return curves(
      bounded ? "Regret and its bound" : "Regret", run, lines, Axis::over(range),
      fmt::format("The mixture’s cumulative loss minus that of the best learner so far. {}",
                  bounded ? "" : "No bound is computed for this rule and setting."));
}

std::string spend_card(const Findings& findings, const ChartedRun& run) {
  const std::string note = span_note(run.samples);
  std::vector<Series> lines = {{"mixture", ink, means_of(run.samples, &Span::spend)}};
  if (!note.empty()) {
    lines.push_back({"dearest round", colour(6) + " thin", means_of(run.samples, [](auto& span) {
                       return span.most_spend * static_cast<double>(span.played);
                     })});
  }
  if (const double budget = findings.subject.budget(run.problem); std::isfinite(budget)) {
    lines.insert(lines.begin(), {"budget",
                                 colour(3) + " dashed",
                                 {{static_cast<double>(run.samples.front().round), budget},
                                  {static_cast<double>(run.samples.back().round), budget}}});
  }
  Range range = range_of(lines);
  range.add(0);
  return curves("Spend per round: " + shortened(findings.criterion(), 60), run, lines,
                Axis::over(range),
                "What a learner drawn from the weights costs on average. " + note);
}

std::string effective_card(const ChartedRun& run) {
  const std::vector<Series> lines = {
      {"effective number", colour(2), means_of(run.samples, &Span::effective)}};
  Range range = range_of(lines);
  range.add(1);
  return curves("Effective number of learners", run, lines, Axis::over(range, range.is_vast()),
                "How many equal weights would be as concentrated as those played.");
}

std::string levels_card(const Findings& findings) {
  std::vector<Series> lines = {
      {"mixture", ink}, {"best learner at each level", colour(1)}, {"uniform mix", "soft dashed"}};
  Series issued = {"after calibration", colour(0)};
  for (std::size_t i = 0; i < findings.accounts.size(); ++i) {
    const Account& account = findings.accounts[i];
    const double level = findings.subject.options.levels[i];
    lines[0].points.push_back({level, per_round(account, loss_of(account))});
    lines[1].points.push_back({level, per_round(account, account.best_loss)});
    lines[2].points.push_back({level, per_round(account, account.uniform_loss)});
    issued.points.push_back({level, per_round(account, account.quantile_loss.value_or(unknown))});
  }
  const Account& first = findings.accounts.front();
  if (first.calibrated) lines.insert(lines.begin(), issued);
  const Axis levels = {.ticks = {{0, "0"}, {0.25, "0.25"}, {0.5, "0.5"}, {0.75, "0.75"}, {1, "1"}},
                       .title = "level"};
  const char* title = "Pinball loss per round";
  return card(
      title, line_chart(title, levels, Axis::over(range_of(lines)), lines, true),
      fmt::format(
          "The mixture is shown before sorting. The {}sorted quantiles have a CRPS of {} a round.",
          first.calibrated ? "calibrated and " : "",
          number(per_round(first, first.crps.value_or(unknown)))),
      true);
}

std::string runs_card(const Findings& findings) {
  const Subject& subject = findings.subject;
  const Measure measure(subject);
  const bool spends = !subject.options.criteria.empty();
  std::vector<Row> rows = {
      {"Run", "Rounds", "Mixture", "Uniform mix", best_title(subject), "Its name", "Regret"}};
  if (spends) rows[0].emplace_back("Spend per round");
  const bool calibrated = std::ranges::any_of(findings.accounts, &Account::calibrated);
  if (calibrated) rows[0].emplace_back("After calibration");
  const std::vector<IntervalAccount>& intervals = findings.accounts.front().intervals;
  if (!intervals.empty()) rows[0].push_back("Coverage at " + level_name(intervals.back().level));
  std::size_t ahead = 0;
  std::size_t above_uniform = 0;
  for (std::size_t problem = 0; problem < findings.accounts.size(); ++problem) {
    const Account& account = findings.accounts[problem];
    ahead += account.regret < 0 ? 1 : 0;
    above_uniform += loss_of(account) < account.uniform_loss ? 1 : 0;
    if (problem >= most_listed_runs) continue;
    const auto loss = [&](double total) { return number(measure.of(account, total)); };
    rows.push_back({escaped(subject.run(problem)), whole(static_cast<double>(account.rounds)),
                    loss(loss_of(account)), loss(account.uniform_loss), loss(account.best_loss),
                    escaped(best_name(subject, account), 36), number(account.regret)});
    if (spends) rows.back().push_back(number(account.spending ? account.spending->mean : unknown));
    if (calibrated) rows.back().push_back(loss(account.quantile_loss.value_or(unknown)));
    if (!intervals.empty()) rows.back().push_back(percent(account.intervals.back().coverage()));
  }
  const std::size_t count = findings.accounts.size();
  std::string note =
      fmt::format("Of {}, the mixture beat the uniform mix in {} and the best learner in {}.",
                  counted(static_cast<double>(count), "run"),
                  whole(static_cast<double>(above_uniform)), whole(static_cast<double>(ahead)));
  if (count > most_listed_runs) note += fmt::format(" The first {} are listed.", most_listed_runs);
  if (count > most_charted_runs) note += fmt::format(" {} have charts below.", most_charted_runs);
  return card("The runs: " + measure.name(), table(rows), note, true);
}

}  // namespace

std::string run_section(const Findings& findings, const ChartedRun& run, const History& history) {
  const Subject& subject = findings.subject;
  const Account& account = findings.accounts[run.problem];
  const bool spends = !subject.options.criteria.empty();
  auto [cards, next_weights] = weight_cards(findings, run);
  if (run.samples.size() > 1) {
    cards += loss_cards(findings, run) + regret_card(run);
    if (spends) cards += spend_card(findings, run);
    if (run.weights.size() > colours) cards += effective_card(run);
  }
  cards += next_weights;
  if (spends && !subject.sweep) cards += cost_card(findings, run);
  return headline(findings, run.problem) + remarks(subject, account) +
         late_start(run.samples.front().round) +
         block("cards", interval_cards(account, history) + cards);
}

std::string overview(const Findings& findings, const ChartedRun& first) {
  const Subject& subject = findings.subject;
  std::string cards;
  if (subject.sweep) cards += cost_card(findings, first);
  if (subject.options.levels.size() == findings.accounts.size()) cards += levels_card(findings);
  return block("cards", cards + runs_card(findings));
}

}  // namespace bregot::report

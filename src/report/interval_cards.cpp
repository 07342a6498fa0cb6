// A run's prediction intervals: the latest ones, their coverage over time, and their scores.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/report/chart.hpp"
#include "src/report/findings.hpp"
#include "src/report/page.hpp"

namespace bregot::report {
namespace {

constexpr const char* band_colour = "c0";
constexpr const char* miss_colour = "c3";

/// The first intervals are very wide, so ends far from the forecasts and targets do not count.
Range band_range(std::span<const Issued> latest, std::size_t widest) {
  Range inner;
  for (const Issued& issued : latest) {
    inner.add(issued.target);
    inner.add(issued.forecast);
  }
  Range range = inner;
  const double reach = inner.high - inner.low;
  for (const Issued& issued : latest) {
    for (const double end : {issued.lower.at(widest), issued.upper.at(widest)}) {
      if (std::isfinite(end) && reach >= 0)
        range.add(std::clamp(end, inner.low - reach, inner.high + reach));
    }
  }
  return range;
}

/// An outline for each stretch of rounds in which interval `k` was finite.
std::vector<Point> band_outline(std::span<const Issued> latest, std::size_t k) {
  std::vector<Point> outline;
  std::vector<Point> below;
  const auto close = [&] {
    outline.insert(outline.end(), below.rbegin(), below.rend());
    outline.push_back({unknown, unknown});
    below.clear();
  };
  for (const Issued& issued : latest) {
    const auto round = static_cast<double>(issued.round);
    const bool finite = std::isfinite(issued.lower.at(k)) && std::isfinite(issued.upper.at(k));
    if (!below.empty() && (!finite || round > below.back().x + 1)) close();
    if (!finite) continue;
    outline.push_back({round, issued.upper.at(k)});
    below.push_back({round, issued.lower.at(k)});
  }
  close();
  return outline;
}

std::string band_card(const History& history) {
  const std::span<const Issued> latest = history.latest;
  if (latest.size() < 2) return "";
  const std::size_t widest = history.levels.size() - 1;
  std::vector<Sample> times;
  Series forecasts{"forecast", std::string("fine ") + band_colour};
  for (const Issued& issued : latest) {
    if (!times.empty() && issued.round > times.back().round + 1)
      forecasts.points.push_back({unknown, unknown});
    times.push_back({.round = issued.round, .label = issued.label});
    forecasts.points.push_back({static_cast<double>(issued.round), issued.forecast});
  }
  Chart chart(Axis::of_rounds(times), Axis::over(band_range(latest, widest)));
  std::string names;
  for (std::size_t k = 0; k <= widest; ++k) {
    const std::string level = level_name(history.levels[k]);
    chart.shape({level + " interval", std::string("band ") + band_colour, band_outline(latest, k)});
    if (k > 0) names += k < widest ? ", " : " and ";
    names += level;
  }
  chart.line(forecasts);
  std::size_t misses = 0;
  for (const Issued& issued : latest) {
    const Point target = {static_cast<double>(issued.round), issued.target};
    if (target.y < issued.lower.at(widest) || target.y > issued.upper.at(widest)) {
      ++misses;
      const std::string when = issued.label.empty() ? "round " + whole(target.x) : issued.label;
      chart.dot(target, miss_colour, 3.5,
                fmt::format("{}: {}, outside {} to {}", when, number(target.y),
                            number(issued.lower.at(widest)), number(issued.upper.at(widest))));
    } else {
      chart.dot(target, ink, 2.2);
    }
  }
  chart.legend("forecast", std::string("line ") + band_colour);
  chart.legend("target", "dot ink");
  chart.legend("target outside the " + level_name(history.levels.back()) + " interval",
               std::string("dot ") + miss_colour);
  const char* title = "Forecasts and intervals";
  return card(
      title, chart.html(title, true),
      fmt::format("The {} the {} interval{}. In these last {}, {} lay outside{}.",
                  widest > 0 ? "bands are" : "band is", names, widest > 0 ? "s" : "",
                  counted(static_cast<double>(latest.size()), "round"),
                  counted(static_cast<double>(misses), "target"), widest > 0 ? " the widest" : ""),
      true);
}

/// In percent, over at least `window` rounds up to each sample, or all that there are.
std::vector<Point> recent_coverage(std::span<const Sample> samples, std::size_t k, double window) {
  constexpr double fewest = 10;  // A share of fewer targets would set the axis, and say little.
  const auto known = [&](const Sample& at) { return !std::isnan(at.coverage.at(k).rounds); };
  std::vector<Point> points;
  auto start = std::ranges::find_if(samples, known);
  for (auto end = start; end != samples.end(); ++end) {
    const Coverage& now = end->coverage.at(k);
    while (start < end && now.rounds - (start + 1)->coverage.at(k).rounds >= window) ++start;
    const double rounds = now.rounds - start->coverage.at(k).rounds;
    const double covered = now.covered - start->coverage.at(k).covered;
    points.push_back(
        {static_cast<double>(end->round), rounds >= fewest ? 100 * covered / rounds : unknown});
  }
  return points;
}

std::string coverage_card(const History& history) {
  const std::span<const Sample> samples = history.samples;
  const auto first = static_cast<double>(samples.front().round);
  const auto last = static_cast<double>(samples.back().round);
  const double window = std::max(100.0, std::round((last - first) / 10));
  std::vector<Series> lines;
  for (std::size_t k = 0; k < history.levels.size(); ++k) {
    const std::string name = level_name(history.levels[k]) + " interval";
    lines.push_back({name, colour(k), recent_coverage(samples, k, window)});
  }
  Range range = range_of(lines);
  if (range.low > range.high) return "";
  for (const double level : history.levels) range.add(100 * level);
  range.add(100);
  Axis shares = Axis::over(range);
  std::erase_if(shares.ticks, [](const Axis::Tick& tick) { return tick.value > 100.001; });
  for (Axis::Tick& tick : shares.ticks) tick.text += '%';
  Chart chart(Axis::of_rounds(samples), shares);
  for (std::size_t k = 0; k < lines.size(); ++k) {
    const double level = 100 * history.levels[k];
    chart.line({"level " + level_name(history.levels[k]),
                colour(k) + " dashed thin",
                {{first, level}, {last, level}}});
    chart.line(lines[k]);
    chart.legend(lines[k].name, "line " + lines[k].style);
  }
  const char* title = "Coverage over time";
  return card(title, chart.html(title),
              fmt::format("The share of targets inside the interval, over about the last {}. "
                          "A dashed line is the level that it aims at.",
                          counted(window, "round")));
}

std::string scores_card(const Account& account) {
  std::vector<Row> rows = {{"Level", "Targets", "Coverage", "Mean width", "Mean score"}};
  for (const IntervalAccount& its : account.intervals) {
    const auto rounds = static_cast<double>(its.rounds);
    rows.push_back({level_name(its.level), whole(rounds), percent(its.coverage()),
                    number(its.width / rounds), number(its.score / rounds)});
  }
  return card("Scores of the intervals", block("numbers", table(rows)),
              "The score is the width plus a penalty for each target outside, so lower is better.");
}

}  // namespace

std::string level_name(double level) { return fmt::format("{:.10g}%", 100 * level); }

std::string interval_cards(const Account& account, const History& history) {
  if (history.levels.empty()) return "";
  return band_card(history) + coverage_card(history) + scores_card(account);
}

}  // namespace bregot::report

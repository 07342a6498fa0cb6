#include "src/report/combination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "src/report/page.hpp"

namespace bregot::report {
namespace {

std::string summary(const CombinedRun& run) {
  const CombinerScores& scores = run.scores;
  const auto combined =
      std::ranges::count_if(run.models, [](const auto& model) { return !model.second.excluded; });
  const std::string last = run.written_origin(run.origins.back());
  return fmt::format(
      "{} and {} series under the rule “{}”, at {}. {} of {} {} an outcome.{}",
      counted(static_cast<double>(combined), "model"), whole(static_cast<double>(scores.series)),
      name_of(run.rule),
      scores.origins == 1
          ? "the origin " + last
          : fmt::format("{} origins from {} to {}", whole(static_cast<double>(scores.origins)),
                        run.written_origin(run.first_origin), last),
      scores.all.tasks == 0 ? "None" : whole(static_cast<double>(scores.all.tasks)),
      counted(static_cast<double>(scores.tasks), "task"), scores.all.tasks > 1 ? "have" : "has",
      run.calibrated ? " The combined quantiles are widened or narrowed by past errors." : "");
}

std::string rival_tile(const CombinedRun& run, std::string_view name,
                       const CombinerScore::Rival& rival) {
  // A share of "100.0% lower" would hide how far off the rival is.
  const std::string remark =
      rival.relative < 0.01 ? fmt::format("whose {} is {}", run.metric(), number(rival.loss, 3))
                            : compared(run.metric(), rival.relative, 1);
  return tile("Against " + shortened(name, 60), ratio(rival.relative), remark);
}

std::string score_tiles(const CombinedRun& run) {
  const CombinerScore& all = run.scores.all;
  if (all.tasks == 0) return paragraph("Scores and coverage will follow once there are outcomes.");
  std::string tiles = tile("Combination: " + run.metric(), number(all.loss),
                           "mean of " + counted(static_cast<double>(all.tasks), "task")) +
                      rival_tile(run, "the median", all.median) +
                      rival_tile(run, "the mean", all.mean);
  for (const CombinerScore::Rival& rival : excluded_rivals(run))
    tiles += rival_tile(run, rival.name, rival);
  for (const CombinerScore::Coverage& each : outer_coverages(run)) {
    tiles += tile(fmt::format("{}% interval", each.percent), percent(each.covered),
                  each.width ? "of outcomes inside; mean width " + number(*each.width, 3)
                             : "of outcomes inside");
  }
  return block("tiles", tiles);
}

/// "h2" comes before "h10".
std::string with_padded_numbers(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string padded;
  while (!name.empty()) {
    const std::size_t length = std::min(name.find_first_not_of(digits), name.size());
    padded += length > 0 ? fmt::format("{:0>20}", name.substr(0, length)) : std::string(1, name[0]);
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return padded;
}

std::string other_series(const CombinedRun& run) {
  std::multimap<std::string, const ChartedSeries*> by_name;
  for (const ChartedSeries& series : std::span(run.series).subspan(1))
    by_name.emplace(with_padded_numbers(series.name), &series);
  std::string cards;
  for (const auto& [name, series] : by_name) cards += fan_card(run, *series);
  std::string note = "The largest series is at the top of the page, and these are drawn like it.";
  if (std::ssize(run.series) < run.scores.series) {
    note += fmt::format(
        " The page charts {} of {} series: those that were forecast last, and of those the "
        "largest. "
        "The scores and weights count all.",
        run.series.size(), whole(static_cast<double>(run.scores.series)));
  }
  return folded("The other series", paragraph(note) + block("cards grid", cards), true);
}

}  // namespace

std::vector<CombinerScore::Rival> excluded_rivals(const CombinedRun& run) {
  std::vector<CombinerScore::Rival> rivals = run.scores.all.models;
  std::erase_if(rivals, [&](const auto& rival) { return !run.models.at(rival.name).excluded; });
  std::ranges::sort(rivals, {}, [](const CombinerScore::Rival& rival) {
    return std::pair(-rival.tasks, std::string_view(rival.name));
  });
  rivals.resize(std::min<std::size_t>(rivals.size(), 3));
  return rivals;
}

std::vector<CombinerScore::Coverage> outer_coverages(const CombinedRun& run) {
  const std::vector<CombinerScore::Coverage>& all = run.scores.all.coverage;
  return all.size() > 2 ? std::vector{all.front(), all.back()} : all;
}

std::string combination_page(const CombinedRun& run, const ReportText& text) {
  if (run.series.empty()) return page(text, "", paragraph("No forecast has been combined yet."));
  std::string body = paragraph(summary(run)) + score_tiles(run) +
                     block("cards", fan_card(run, run.series.front()) + horizon_cards(run) +
                                        model_cards(run) + horizon_table_card(run));
  if (run.scores.series > 1) body += other_series(run);
  return page(text, "", body);
}

}  // namespace bregot::report

#include <fmt/core.h>

#include <cmath>

#include "bregot/report.hpp"
#include "src/report/chart.hpp"
#include "src/report/page.hpp"
#include "src/report/slices.hpp"

namespace bregot {
namespace report {
namespace {

using detail::require;

constexpr std::size_t most_features = 25;
constexpr std::size_t windows = 40;
constexpr double interval = 1.959963984540054;  // In deviations, for 95%.

Sample sample_of(const VariationalAccount& account, bool recorded, std::string_view label = {}) {
  return {.round = account.rounds,
          .learned = account.rounds - account.skipped_rounds,
          .label = shortened(label, 60),
          .loss = account.forecast_loss,
          .span = {.recorded = recorded}};
}

double mean_loss(const Sample& end, const Sample& start = {}) {
  const auto rounds = static_cast<double>(end.learned - start.learned);
  return rounds > 0 ? (end.loss - start.loss) / rounds : unknown;
}

Sample last_of(const History& history) {
  return history.samples.empty() ? Sample{} : history.samples.back();
}

std::vector<Point> recent_losses(std::span<const Sample> samples) {
  std::vector<Point> points;
  const std::size_t step = samples.size() / windows + 1;
  for (std::size_t start = 0, end = 0; start + 1 < samples.size(); start = end) {
    end = start + 2 * step < samples.size() ? start + step : samples.size() - 1;
    points.push_back({static_cast<double>(samples[start].round + samples[end].round + 1) / 2,
                      mean_loss(samples[end], samples[start])});
  }
  return points;
}

std::string loss_card(std::string_view title, const Axis& rounds, std::span<const Series> lines,
                      std::string note) {
  // The first rounds can cost far more than the rest.
  Range range;
  for (const Series& series : lines) {
    for (const Point& point : series.points) {
      if (rounds.place(point.x) >= 0.04) range.add(point.y);
    }
  }
  const Axis y = Axis::over(range, range.is_vast());
  if (const Range all = range_of(lines); all.high > y.high || all.low < y.low) {
    note += " The first rounds run off the chart.";
  }
  return card(title, line_chart(title, rounds, y, lines, true), note);
}

std::string loss_cards(std::span<const History> histories, double best) {
  const History& longest = *std::ranges::max_element(
      histories, {}, [](const History& history) { return history.samples.size(); });
  if (longest.samples.size() < 2) return "";
  const Axis rounds = Axis::of_rounds(longest.samples);
  std::vector<Series> so_far;
  std::vector<Series> recent;
  for (const History& history : histories.first(std::min(histories.size(), colours))) {
    so_far.push_back({history.name, colour(so_far.size()),
                      totals_of(history.samples, [](const Sample& at) { return mean_loss(at); })});
    recent.push_back({history.name, colour(recent.size()), recent_losses(history.samples)});
  }
  if (std::isfinite(best)) {
    so_far.push_back(
        {"best fixed model", "soft dashed", {{rounds.low, best}, {rounds.high, best}}});
  }
  return late_start(longest.samples.front().round) +
         block("cards", loss_card("Mean loss so far", rounds, so_far,
                                  "Each row is predicted before it is learned from.") +
                            loss_card("Recent loss", rounds, recent,
                                      "The mean loss over each stretch of rounds."));
}

/// A mean and its interval, on a scale from −1 to 1.
std::string bar(double mean, double reach, std::string_view style) {
  if (!std::isfinite(mean) || !std::isfinite(reach)) return "";
  return fmt::format(R"(<svg class="{}"><line class="zero" x1="50%" x2="50%" y1="-5" y2="23"/>)"
                     R"(<line class="range" x1="{:.1f}%" x2="{:.1f}%" y1="9" y2="9"/>)"
                     R"(<circle cx="{:.1f}%" cy="9" r="3.5"/></svg>)",
                     style, 50 + 48 * (mean - reach), 50 + 48 * (mean + reach), 50 + 48 * mean);
}

std::string posterior_card(const FitResults& results, std::size_t run) {
  const Gaussian& posterior = results.posteriors[run];
  const std::size_t count = posterior.mean.size();
  const auto scale = [&](std::size_t i) { return results.scales.empty() ? 1 : results.scales[i]; };
  const std::vector<Entry> shown = leading(
      count, most_features, [&](std::size_t i) { return std::abs(posterior.mean[i] * scale(i)); });
  const auto stddev = [&](std::size_t i) {
    return posterior.has_intervals ? posterior.stddev[i] : 0;
  };
  double widest = std::numeric_limits<double>::min();
  for (const auto& [i, size] : shown) {
    widest = std::fmax(widest, size + interval * stddev(i) * scale(i));
  }
  const bool spread = posterior.has_intervals &&
                      std::ranges::any_of(posterior.stddev, [](double each) { return each > 0; });
  const auto reach = [&](double deviation) {
    return spread ? "± " + number(interval * deviation, 3) : "";
  };
  std::vector<Row> rows = {{"Feature", "Mean", spread ? "95% interval" : "",
                            results.scales.empty() ? "" : "Effect of one standard deviation"}};
  for (const auto& [i, size] : shown) {
    rows.push_back({escaped(name_at(results.features, i)), number(posterior.mean[i]),
                    reach(stddev(i)),
                    bar(posterior.mean[i] * scale(i) / widest,
                        interval * stddev(i) * scale(i) / widest, colour(run))});
  }
  if (posterior.intercept != 0 || posterior.intercept_stddev != 0) {
    rows.push_back({"<small>intercept</small>", number(posterior.intercept),
                    reach(posterior.intercept_stddev), ""});
  }
  std::string note = spread ? "Under any rule but auto, the intervals depend on the rate."
                            : "This rule gives no intervals here.";
  if (posterior.drifts) note += " The model moves, so these describe the latest rows.";
  if (shown.size() < count) {
    note += fmt::format(" These are the {} largest of {}.", shown.size(),
                        counted(static_cast<double>(count), "feature"));
  }
  return block("cards", card("Posterior", table(rows), note, true));
}

std::string headline(std::span<const History> histories, const FitResults& results, double best) {
  std::string tiles;
  for (const History& history : histories.first(std::min(histories.size(), most_listed_runs))) {
    const Sample last = last_of(history);
    tiles += tile(shortened(history.name, 100) + ": loss per round", number(mean_loss(last)),
                  results.best_loss ? "regret " + number(last.loss - *results.best_loss)
                                    : "total loss " + number(last.loss));
  }
  if (results.best_loss) tiles += tile("Best fixed model", number(best), "chosen in hindsight");
  return block("tiles", tiles);
}

}  // namespace
}  // namespace report

using namespace report;

struct FitReport::State {
  std::vector<History> histories;
};

FitReport::FitReport(std::vector<std::string> runs) : state_(std::make_unique<State>()) {
  require(!runs.empty(), "a report needs at least one run");
  for (std::string& name : runs) state_->histories.push_back({std::move(name)});
}

FitReport::FitReport(FitReport&&) noexcept = default;
FitReport& FitReport::operator=(FitReport&&) noexcept = default;
FitReport::~FitReport() = default;

template <Precision Real>
void FitReport::replay(VariationalLinear<Real>& model, const Rows<Real>& rows,
                       const PredictionTrace<Real>& predictions, const RoundLabels& labels,
                       std::span<const std::size_t> runs) {
  const auto batch = static_cast<std::size_t>(model.batch());
  require(runs.empty() || runs.size() == batch, "there are {} runs for a batch of {}", runs.size(),
          batch);
  std::vector<History*> histories;
  for (std::size_t problem = 0; problem < batch; ++problem) {
    const std::size_t run = runs.empty() ? problem : runs[problem];
    require(run < state_->histories.size(), "the report has no run {} (counting from 0)", run);
    histories.push_back(&state_->histories[run]);
  }
  std::vector<VariationalAccount> accounts = model.accounts();
  for (std::size_t i = 0; i < batch; ++i) histories[i]->resume(sample_of(accounts[i], false));

  const Index total = rows.targets.given() ? rows.targets.layout().extent(0) : 0;
  if (total == 0) return model.replay(rows, predictions);
  HeldError error;
  for (Slice slice{0, 0, total}; slice.first < total; slice.first += slice.count) {
    slice.count = total - slice.first;
    for (std::size_t i = 0; i < batch; ++i) {
      slice.count = std::min(slice.count, histories[i]->until_sample(accounts[i].rounds));
    }
    Rows<Real> part = {slice.of("features", rows.features), slice.of("targets", rows.targets),
                       rows.sparse, slice.of("weights", rows.weights)};
    part.sparse.offsets = slice.of("offsets", rows.sparse.offsets, 1);
    error.run([&] {
      model.replay(part, {slice.of("traced means", predictions.means),
                          slice.of("traced variances", predictions.variances),
                          slice.of("traced losses", predictions.losses)});
      model.check();
    });
    accounts = model.accounts();
    const Index last = slice.first + slice.count - 1;
    for (std::size_t i = 0; i < batch; ++i) {
      const std::string label = labels ? labels(last, static_cast<Index>(i)) : "";
      histories[i]->add(sample_of(accounts[i], true, label));
    }
  }
  error.raise();
}

std::string FitReport::html(const FitResults& results, const ReportText& text) const {
  const std::vector<History>& histories = state_->histories;
  require(results.posteriors.size() == histories.size(), "there are {} posteriors for {} runs",
          results.posteriors.size(), histories.size());
  const std::size_t features = results.posteriors.front().mean.size();
  for (const std::size_t given : {results.features.size(), results.scales.size()}) {
    require(given == 0 || given == features, "there are {} names or scales for {} features", given,
            features);
  }
  for (const Gaussian& posterior : results.posteriors) {
    require(posterior.mean.size() == features && posterior.stddev.size() == features,
            "every posterior must have {} means and deviations", features);
  }
  const Sample last = last_of(histories.front());
  const double best = results.best_loss.value_or(unknown) / static_cast<double>(last.learned);
  std::string body = headline(histories, results, best) + loss_cards(histories, best);
  for (std::size_t run = 0; run < std::min(histories.size(), colours); ++run) {
    const std::string posterior = posterior_card(results, run);
    body += histories.size() > 1 ? folded(histories[run].name, posterior, run == 0) : posterior;
  }
  if (histories.size() > colours)
    body += paragraph(fmt::format("The first {} runs have charts.", colours));
  return page(text,
              counted(static_cast<double>(features), "feature") + ", " +
                  counted(static_cast<double>(last.round), "round"),
              body);
}

std::vector<std::byte> FitReport::save() const { return to_bytes(state_->histories, {}); }

void FitReport::load(std::span<const std::byte> history) {
  std::vector<History> saved = from_bytes(history, {});
  for (History& mine : state_->histories) {
    const auto found = std::ranges::find(saved, mine.name, &History::name);
    if (found == saved.end()) continue;
    mine = std::move(*found);
    saved.erase(found);
  }
}

template void FitReport::replay(VariationalLinear<float>&, const Rows<float>&,
                                const PredictionTrace<float>&, const RoundLabels&,
                                std::span<const std::size_t>);
template void FitReport::replay(VariationalLinear<double>&, const Rows<double>&,
                                const PredictionTrace<double>&, const RoundLabels&,
                                std::span<const std::size_t>);

}  // namespace bregot

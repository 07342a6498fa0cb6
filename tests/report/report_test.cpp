#include "bregot/report.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bregot/array.hpp"
#include "pages.hpp"

namespace bregot {
namespace {

using Numbers = std::vector<double>;
using Names = std::vector<std::string>;

const Context& cpu() {
  static const Context context = Context::cpu({.threads = 1});
  return context;
}

/// Losses in [0, 1]. The last learner is the best, and the first the worst.
Numbers noisy_losses(Index rounds, Index learners) {
  Numbers losses(static_cast<std::size_t>(rounds * learners));
  std::uint64_t state = 1;
  for (Index i = 0; i < rounds * learners; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    losses[i] = static_cast<double>(state >> 54U) / 2048 +
                0.5 * static_cast<double>(learners - i % learners) / static_cast<double>(learners);
  }
  return losses;
}

Feedback<double> rows(const Numbers& table, Index learners, Index first = 0, Index end = -1) {
  if (end < 0) end = std::ssize(table) / learners;
  return {.values = {table.data() + first * learners, {end - first, learners}}};
}

/// An aggregator with its report.
struct Reported {
  Aggregator<double> mix;
  Report report;

  explicit Reported(Index learners, const Rule& rule = Leader{},
                    const AggregatorOptions& options = {}, Names names = {}, Names runs = {})
      : mix(cpu(), learners, rule, options), report(options, std::move(names), std::move(runs)) {}

  Reported& play(const Feedback<double>& rounds, const RoundLabels& labels = {}) {
    report.replay(mix, rounds, {}, labels);
    return *this;
  }
  std::string html(const ReportText& text = {}) { return report.html(mix, text); }
};

/// The last CSS class of the same path.
std::string colour_of(const std::string& page, const std::string& heading,
                      const std::string& name) {
  const std::size_t title = page.find("\"><title>" + name, page.find("<h2>" + heading));
  if (title == std::string::npos) return "no such path";
  const std::size_t end = page.find('"', page.rfind("class=\"", title) + 7);
  const std::size_t start = page.find_last_of("\" ", end - 1) + 1;
  return page.substr(start, end - start);
}

TEST(Report, PlaysAsAPlainReplayDoes) {
  const Numbers losses = noisy_losses(1500, 4);
  const AggregatorOptions options{.batch = 2};
  const std::vector<Index> lengths = {1500, 777};
  Feedback<double> rounds = rows(losses, 4);
  rounds.lengths = lengths;
  Numbers weights(std::size_t{1500} * 8);
  Numbers expected = weights;
  Reported run(4, Leader{}, options);
  run.report.replay(run.mix, rounds, {.weights = view(weights, {1500, 2, 4})});
  Aggregator<double> plain(cpu(), 4, Leader{}, options);
  plain.replay(rounds, {.weights = view(expected, {1500, 2, 4})});
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (i % 8 < 4 || i / 8 < 777) {
      ASSERT_NEAR(weights[i], expected[i], 1e-12) << i;
    }
  }
  EXPECT_EQ(run.mix.account(1).rounds, 777);
  EXPECT_TRUE(has(run.html(), "4 learners, 2 runs of up to 1,500 rounds"));
}

TEST(Report, DrawsTheWeightsAndLossesOfAKnownRun) {
  Numbers losses;
  for (int round = 0; round < 2000; ++round) losses.insert(losses.end(), {1, 3});
  Reported run(2, Uniform{}, {.prior = {0.75, 0.25}}, {"good", "poor"});
  const std::string page = run.play(rows(losses, 2)).html();
  EXPECT_TRUE(has(page, "<b>1.5</b><small>total loss 3,000"));
  EXPECT_TRUE(has(page, "Best: good</small><b>1</b><small>the mixture is 50.0% higher"));
  EXPECT_TRUE(has(page, "Uniform mix</small><b>2</b><small>the mixture is 25.0% lower"));
  EXPECT_TRUE(has(page, "No bound is computed"));

  const auto band = corners(page, "Weights over time", "good");
  ASSERT_GT(band.size(), 200U);
  for (const auto& [x, y] : band) ASSERT_EQ(y, 0.75);
  // The axis ends 4% above the uniform mix's 4,000.
  for (const auto& [name, total] :
       {std::pair{"mixture", 3000}, {"best", 2000}, {"uniform", 4000}}) {
    const auto line = corners(page, "Cumulative loss", name);
    ASSERT_GT(line.size(), 200U);
    for (const auto& [x, y] : line) ASSERT_NEAR(y, x * total / 4160, 1e-3) << name;
  }
}

TEST(Report, KeepsRegretBelowItsBound) {
  const Numbers losses = noisy_losses(300, 5);
  const std::string page = Reported(5).play(rows(losses, 5)).html();
  const auto regret = corners(page, "Regret and its bound", "regret");
  const auto bound = corners(page, "Regret and its bound", "bound");
  ASSERT_GT(regret.size(), 290U);
  ASSERT_GT(bound.size(), 290U);
  for (std::size_t back = 1; back <= 290; ++back) {
    EXPECT_LE(regret[regret.size() - back].second, bound[bound.size() - back].second);
  }
}

TEST(Report, FindsABestLearnerThatWasFarBehind) {
  const Index learners = 1000;
  Numbers losses(40 * learners, 1);
  for (Index round = 0; round < 40; ++round) losses[round * learners + 700] = round < 10 ? 2 : 0;
  const std::string page = Reported(learners).play(rows(losses, learners)).html();
  EXPECT_TRUE(has(page, "Best: 701</small><b>0.5</b>"));
  EXPECT_TRUE(has(page, "It is drawn where it was among the best 128"));
  EXPECT_TRUE(has(page, "991 others"));
}

TEST(Report, GivesTheBestLearnerOneColourAndTheMixtureAnother) {
  // Of 30, the best is no heavier than the others, and would not get a colour for its weight.
  for (const Index learners : {3, 30}) {
    const Numbers losses = noisy_losses(2000, learners);
    Reported run(learners, Uniform{});
    const std::string page = run.play(rows(losses, learners)).html();
    ASSERT_EQ(run.mix.account().best_learner, learners - 1);
    const std::string own = colour_of(page, "Weights over time", std::to_string(learners) + '<');
    EXPECT_EQ(own, learners == 3 ? "c2" : "c9");
    EXPECT_EQ(colour_of(page, "Cumulative loss", "best learner"), own);
    EXPECT_EQ(colour_of(page, "The mixture’s lead", "best learner"), own);
    EXPECT_EQ(colour_of(page, "Cumulative loss", "mixture"), "ink");
  }
}

TEST(Report, StaysSmallWithAMillionRoundsOrLearners) {
  const std::vector<float> losses = {0.25, 0.5, 0.75};
  Aggregator<float> longest(cpu(), 3, Leader{});
  Report rounds;
  int asked = 0;
  rounds.replay(longest, {.values = {losses.data(), Layout::strided({1'000'000, 3}, {0, 1})}}, {},
                [&](Index round, Index) { return ++asked, "day " + std::to_string(round + 1); });
  EXPECT_LT(asked, 3000);
  EXPECT_LT(rounds.save(longest).size(), 100'000U);
  const std::string page = rounds.html(longest);
  EXPECT_LT(page.size(), 60'000U);
  EXPECT_TRUE(has(page, ">day 1000000<"));

  AggregatorOptions options{.criteria = Numbers(1'000'000)};
  std::iota(options.criteria.rbegin(), options.criteria.rend(), 1);
  const Numbers wide = noisy_losses(2, 1'000'000);
  Reported widest(1'000'000, Leader{}, options);
  EXPECT_LT(widest.play(rows(wide, 1'000'000)).html().size(), 100'000U);
  EXPECT_LT(widest.report.save(widest.mix).size(), 50'000U);
}

TEST(Report, ShowsTheSamePageAfterSavingAndLoading) {
  const Numbers losses = noisy_losses(1100, 3);
  const auto from = [](Index first) {
    return [first](Index round, Index) { return "d" + std::to_string(first + round); };
  };
  const AggregatorOptions options{.criteria = {1, 2, 4}, .budgets = {3}};
  const std::string whole = Reported(3, Leader{}, options).play(rows(losses, 3), from(0)).html();
  Reported daily(3, Leader{}, options);
  Index first = 0;
  for (const Index end : {1, 2, 333, 801, 802, 803, 1099, 1100}) {
    daily.play(rows(losses, 3, first, end), from(first));
    const std::vector<std::byte> history = daily.report.save(daily.mix);
    daily.report = Report(options);
    daily.report.load(history);
    first = end;
  }
  EXPECT_EQ(daily.html(), whole);
}

TEST(Report, StaysCorrectWithoutItsHistory) {
  const Numbers losses = noisy_losses(300, 3);
  Reported run(3);
  run.play(rows(losses, 3, 0, 100));
  const std::vector<std::byte> history = run.report.save(run.mix);
  run.mix.replay(rows(losses, 3, 100, 200));

  run.report = Report();
  const std::string late = run.play(rows(losses, 3, 200)).html();
  EXPECT_TRUE(has(late, "3 learners, 300 rounds"));
  EXPECT_TRUE(has(late, "the charts start after 200 rounds"));

  run.report.load(history);  // The weights of the rounds since are left blank.
  EXPECT_NEAR(corners(run.html(), "Weights over time", "1").back().first, 1.0 / 3, 1e-3);
  EXPECT_EQ(corners(run.html(), "Cumulative loss", "mixture").back().first, 1);

  Reported other(3, Uniform{});
  other.mix.replay(rows(losses, 3, 0, 100));
  other.report.load(history);
  EXPECT_TRUE(has(other.html(), "the charts start after 100 rounds"));
}

TEST(Report, MatchesAHistoryByNames) {
  const Numbers losses = {1, 3, 1, 3};
  Reported before(2, Uniform{}, {.batch = 2, .prior = {0.75, 0.25, 0.5, 0.5}}, {"a", "b"},
                  {"north", "south"});
  const std::vector<std::byte> history = before.play(rows(losses, 2)).report.save(before.mix);
  const Numbers swapped = {3, 1, 3, 1};
  Reported after(2, Uniform{}, {.batch = 2, .prior = {0.5, 0.5, 0.25, 0.75}}, {"b", "a"},
                 {"south", "north"});
  after.mix.replay(rows(swapped, 2));
  after.report.load(history);
  const std::string page = after.html();
  const std::string north = page.substr(page.find("<summary>north"));
  EXPECT_EQ(corners(north, "Weights over time", "b").at(0).second, 0.25);
  EXPECT_THROW(Report({}, {"a", "c"}).load(history), ArgumentError);
}

TEST(Report, RefusesOrSurvivesEveryDamagedHistory) {
  const Numbers forecasts = noisy_losses(2, 2);
  const Numbers targets = {0.2, 0.9};
  Feedback<double> rounds = rows(forecasts, 2);
  rounds.targets = targets;
  Reported run(2, Leader{}, {.loss = square_loss(), .intervals = {0.9}});
  const std::vector<std::byte> history = run.play(rounds).report.save(run.mix);
  std::size_t accepted = 0;
  for (std::size_t at = 0; at < history.size(); ++at) {
    EXPECT_THROW(run.report.load(std::span(history).first(at)), ArgumentError);
    std::vector<std::byte> changed = history;
    changed[at] ^= std::byte{0x7F};
    EXPECT_THROW(run.report.load(changed), ArgumentError);

    // With the checksum made good, the contents' own checks must hold.
    std::uint64_t hash = 0xCBF29CE484222325;
    const std::size_t end = changed.size() - 8;
    for (std::size_t i = 0; i < end; ++i) {
      hash = (hash ^ std::to_integer<unsigned>(changed[i])) * 0x100000001B3;
    }
    for (std::size_t i = 0; i < 8; ++i) changed[end + i] = static_cast<std::byte>(hash >> (8 * i));
    try {
      run.report.load(changed);
    } catch (const ArgumentError&) {
      continue;
    }
    ++accepted;
    EXPECT_LT(run.html().size(), 30'000U) << at;
  }
  EXPECT_GT(accepted, 100U);
}

TEST(Report, PlaysOnAfterBadDataAndThenThrows) {
  Numbers losses = noisy_losses(10, 2);
  losses[6] = NAN;
  Reported run(2);
  EXPECT_THROW(run.play(rows(losses, 2)), DataError);
  EXPECT_EQ(run.mix.account().rounds, 10);
  EXPECT_TRUE(has(run.html(), "1 round had bad data"));
}

TEST(Report, RefusesWhatDoesNotFitBeforePlaying) {
  const Numbers losses = noisy_losses(10, 2);
  Reported run(2);
  Numbers short_trace(9);
  EXPECT_THROW(run.report.replay(run.mix, rows(losses, 2), {.mixture_loss = short_trace}),
               ArgumentError);
  EXPECT_THROW(run.play(rows(losses, 4)), ArgumentError);
  EXPECT_THROW(run.play({}), ArgumentError);
  EXPECT_THROW(Report({.batch = 2}).replay(run.mix, rows(losses, 2)), ArgumentError);
  EXPECT_THROW(Report({}, {"one"}).replay(run.mix, rows(losses, 2)), ArgumentError);
  EXPECT_THROW(Report({}, {}, {"one", "two"}), ArgumentError);
  EXPECT_EQ(run.mix.account().rounds, 0);
  EXPECT_TRUE(has(run.html(), "2 learners, 0 rounds"));
}

std::string hostile_page() {
  const std::string markup = R"(</title></text>"><script>alert(1)</script><img src=x>&lt;)";
  const Numbers losses = {1e150, 0, 1e-300, 1, 0, 0};
  Reported run(3, Leader{}, {.batch = 2, .criteria = {1e-9, 1, 1e9}},
               {markup, std::string(5000, 'W'), "réseau\n"}, {markup, "b"});
  run.play(rows(losses, 3), [&](Index, Index) { return std::string(markup); });
  return run.html({.title = markup, .facts = {{markup, markup}}, .criterion = markup});
}

std::string sweep_page() {
  AggregatorOptions options{.batch = 40, .criteria = Numbers(30), .budgets = Numbers(40)};
  for (int i = 0; i < 30; ++i) options.criteria[i] = std::pow(1.3, i);
  for (int i = 0; i < 40; ++i) options.budgets[i] = std::pow(1.2, i + 1);
  const Numbers losses = noisy_losses(500, 30);
  return Reported(30, Leader{}, options).play(rows(losses, 30)).html({.criterion = "joules"});
}

/// Of two forecasts that the target lies beyond.
std::string forecast_page(const Rule& rule, const AggregatorOptions& options) {
  const Numbers forecasts = noisy_losses(200, 2);
  Numbers targets;
  for (int i = 0; i < 400; i += 2) targets.push_back(2 * forecasts[i] - forecasts[i + 1]);
  Feedback<double> rounds = rows(forecasts, 2);
  rounds.targets = targets;
  const auto date = [](Index round, Index) { return std::to_string(1800 + round) + "-12-31"; };
  return Reported(2, rule, options).play(rounds, date).html();
}

std::string ridge_page() { return forecast_page(Ridge{.penalty = 0.01}, {.loss = square_loss()}); }

TEST(Report, KeepsNamesAsText) {
  const std::string page = hostile_page();
  EXPECT_FALSE(has(page, "<script"));
  EXPECT_FALSE(has(page, "<img"));
  EXPECT_FALSE(has(page, "&lt;"));
  EXPECT_FALSE(has(page, std::string(200, 'W')));
  EXPECT_FALSE(has(page, "nan"));
  EXPECT_TRUE(has(page, "&#60;script&#62;"));
  EXPECT_TRUE(has(page, "réseau"));
}

TEST(Report, PutsASweepOnOneCurve) {
  const std::string page = sweep_page();
  EXPECT_EQ(count(page, "<h2>Accuracy against cost"), 1U);
  EXPECT_EQ(corners(page, "Accuracy against cost", "mixture").size(), 40U);
  EXPECT_EQ(count(page, "<tr><td>budget "), 40U);
  EXPECT_EQ(count(page, "<h2>Spend per round: joules"), 11U);
  EXPECT_LT(page.size(), 500'000U);
  const double budget = corners(page, "Spend per round", "budget").at(0).second;
  for (const auto& [x, y] : corners(page, "Spend per round", "dearest")) EXPECT_LE(y, budget);
}

TEST(Report, DrawsNegativeWeightsAsLines) {
  const std::string page = ridge_page();
  EXPECT_TRUE(has(page, "These weights can be negative"));
  EXPECT_TRUE(has(page, "Mixture: RMSE"));
  EXPECT_LT(corners(page, "Weights over time", "2").back().second, 0.1);
}

TEST(Report, ComparesQuantileLevels) {
  const std::string page = forecast_page(MlPoly{}, {.batch = 3, .levels = {0.1, 0.5, 0.9}});
  EXPECT_TRUE(has(page, "<summary>level 0.9"));
  EXPECT_TRUE(has(page, "have a CRPS of 0."));
  EXPECT_EQ(corners(page, "Pinball loss", "mixture").size(), 3U);
}

/// The target is 5 times the first feature. The report is saved and loaded after `pause` rounds.
std::string fit_page(Index pause) {
  const Numbers features = noisy_losses(900, 3);
  Numbers targets;
  for (int i = 0; i < 2700; i += 3) targets.push_back(5 * features[i]);
  auto model = VariationalLinear<double>::batched(
      cpu(), 3, {VariationalRule{.update = Update::oga}, VariationalRule{.update = Update::ngvi}});
  const Names names = {"ngvi", "oga"};
  const std::vector<std::size_t> runs = {1, 0};
  FitReport report(names);
  for (const auto& [first, end] : {std::pair<Index, Index>{0, pause}, {pause, 900}}) {
    const std::vector<std::byte> history = report.save();
    report = FitReport(names);
    report.load(history);
    report.replay(model, {rows(features, 3, first, end).values, {&targets[first], {end - first}}},
                  {}, {}, runs);
  }
  return report.html({.posteriors = {model.posterior(1), model.posterior(0)},
                      .features = {"<b>size", "noise", "more noise"},
                      .best_loss = 0});
}

TEST(FitReport, ShowsTheLossCurvesAndThePosterior) {
  const std::string page = fit_page(1);
  EXPECT_EQ(page, fit_page(555));
  EXPECT_TRUE(has(page, "3 features, 900 rounds"));
  const auto curve = corners(page, "Mean loss so far", "ngvi");
  ASSERT_GT(curve.size(), 200U);
  EXPECT_LT(curve.back().second, curve[20].second);
  const std::string row = "<tr><td>&#60;b&#62;size</td><td>";
  EXPECT_NEAR(std::stod(page.substr(page.find(row) + row.size())), 5, 0.2);
  EXPECT_LT(page.find("95% interval"), page.find("<summary>oga"));
  EXPECT_GT(page.find("This rule keeps a mean alone"), page.find("<summary>oga"));
  EXPECT_THROW((void)FitReport().html({}), ArgumentError);
}

TEST(FitReport, CutsSparseRows) {
  const std::vector<Index> offsets = {0, 1, 3, 4};
  const std::vector<Index> indices = {0, 0, 2, 1};
  const Numbers values = {1, 2, 3, 4};
  const Numbers targets = {1, -1, 2};
  const Rows<double> sparse{.targets = targets, .sparse = {offsets, indices, values}};
  VariationalLinear<double> plain(cpu(), 3, {}, {.sparse_entries = 2});
  VariationalLinear<double> reported(cpu(), 3, {}, {.sparse_entries = 2});
  plain.replay(sparse);
  FitReport().replay(reported, sparse);
  EXPECT_NEAR(reported.account().forecast_loss, plain.account().forecast_loss, 1e-12);
}

/// The pages of an aggregator and of a model, on tables in the memory of `context`.
std::pair<std::string, std::string> pages_on(const Context& context) {
  const Index rounds = 420;  // Enough to double the spacing of the samples.
  const Numbers table = noisy_losses(rounds, 3);
  Numbers targets;
  for (Index round = 0; round < rounds; ++round) targets.push_back(0.9 * table[3 * round + 1]);
  const Array<double> values(context, view(table, {rounds, 3}));
  const Array<double> stored_targets(context, targets);
  const View<const double> flat = values;
  const View<const double> matrix(flat.data(), {rounds, 3}, flat.device());

  const AggregatorOptions options{.loss = square_loss(), .criteria = {1, 2, 3}};
  Aggregator<double> mix(context, 3, Leader{.rate = 0.5}, options);
  Report report(options);
  report.replay(mix, {.values = matrix, .targets = stored_targets});
  VariationalLinear<double> model(context, 3, {});
  FitReport fit;
  fit.replay(model, {.features = matrix, .targets = stored_targets});
  return {report.html(mix), fit.html({.posteriors = {model.posterior()}})};
}

TEST(CudaReport, DrawsWhatTheCpuDraws) {
  if (const std::string why = capabilities().cuda_problem; !why.empty()) GTEST_SKIP() << why;
  const auto [run, fit] = pages_on(Context::cuda());
  const auto [cpu_run, cpu_fit] = pages_on(cpu());
  const std::string page = run + fit;
  const std::string expected = cpu_run + cpu_fit;
  for (const auto& [heading, name] : {std::pair{"Weights over time", "2<"},
                                      {"Cumulative loss", "mixture"},
                                      {"Cumulative loss", "best learner: 2"},
                                      {"Regret and its bound", "bound"},
                                      {"Spend per round", "mixture"},
                                      {"Mean loss so far", "model"}}) {
    const auto line = corners(page, heading, name);
    const auto cpu_line = corners(expected, heading, name);
    ASSERT_GT(line.size(), 200U) << heading;
    ASSERT_EQ(line.size(), cpu_line.size()) << heading;
    for (std::size_t i = 0; i < line.size(); ++i) {
      ASSERT_EQ(line[i].first, cpu_line[i].first) << heading;
      ASSERT_NEAR(line[i].second, cpu_line[i].second, 1e-3) << heading;
    }
  }
}

TEST(Browser, LaysOutEveryKindOfPage) {
  expect_tidy_layout({{"sweep.html", sweep_page(), 67},
                      {"ridge.html", ridge_page(), 4},
                      {"hostile.html", hostile_page(), 12},
                      {"fit.html", fit_page(1), 2}});
}

}  // namespace
}  // namespace bregot

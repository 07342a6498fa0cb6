// The C++ side of python/tests/test_front_ends.py. Each line of its input is a rule's name and then
// KEY=VALUE words, lists with commas. It answers each with the total loss, each interval's coverage
// and mean score, the totals of coupled draws and the last weights; or with the refusal.

#include <iostream>
#include <map>
#include <sstream>

#include "bregot/bregot.hpp"

namespace {

using namespace bregot;

class Case {
 public:
  explicit Case(const std::string& line) {
    std::istringstream words(line);
    words >> rule_;
    for (std::string key; std::getline(words >> std::ws, key, '=');) words >> given_[key];
  }

  [[nodiscard]] bool has(const std::string& key) const { return given_.contains(key); }

  template <class Real = double>
  [[nodiscard]] std::vector<Real> list(const std::string& key) const {
    std::vector<Real> values;
    std::istringstream items(has(key) ? given_.at(key) : "");
    for (std::string item; std::getline(items, item, ',');)
      values.push_back(static_cast<Real>(std::stod(item)));
    return values;
  }

  [[nodiscard]] Rule rule() const {
    RuleSettings settings;
    if (has("divergence")) settings.divergence = Divergence::parse(given_.at("divergence"));
    if (has("rate")) settings.rate = list("rate");
    if (has("correction")) {
      settings.correction =
          given_.at("correction") == "none" ? Correction::none : Correction::quadratic;
    }
    if (has("cost")) settings.cost = absolute_cost(list("criteria"));
    for (const NumericSetting& setting : numeric_settings()) {
      const std::string name(setting.name);
      if (has(name)) settings.numbers[name] = list(name).front();
    }
    return make_rule(rule_, settings);
  }

  [[nodiscard]] AggregatorOptions options() const {
    const auto whole = [&](const char* key, Index otherwise) {
      return has(key) ? std::stoll(given_.at(key)) : otherwise;
    };
    AggregatorOptions options{.prior = list("prior"),
                              .seed = static_cast<std::uint64_t>(whole("seed", 0)),
                              .criteria = list("criteria"),
                              .budgets = list("budget"),
                              .bandit = has("bandit"),
                              .delay = whole("delay", 0),
                              .block = whole("block", 1),
                              .levels = list("levels"),
                              .allow_missing = true,
                              .intervals = list("interval"),
                              .debias = has("debias")};
    options.batch = std::max<Index>(std::ssize(options.levels), 1);
    if (has("loss")) options.loss = Loss::parse(given_.at("loss"));
    if (has("gradient")) options.gradient = whole("gradient", 0) != 0;
    if (has("calibrate")) options.calibrate = whole("calibrate", 0) != 0;
    if (has("switching")) options.switching = squared_cost(list("criteria"));
    return options;
  }

  template <class Real>
  void replay() const {
    const auto learners = static_cast<Index>(list("learners").front());
    const Rule chosen = rule();
    Aggregator<Real> mix(Context::cpu(), learners, chosen, options());
    const auto values = list<Real>("values");
    const auto targets = list<Real>("targets");
    const auto awake = list<Real>("awake");
    const Index rounds = std::ssize(values) / learners;
    Feedback<Real> feedback{.values = view(values, {rounds, learners})};
    if (!targets.empty()) feedback.targets = targets;
    if (!awake.empty()) feedback.awake = view(awake, {rounds, learners});
    mix.replay(feedback);
    const std::vector<Real> weights = mix.weights().to_vector();
    for (const Account& account : mix.accounts())
      std::cout << account.quantile_loss.value_or(
                       account.forecast_loss.value_or(account.mixture_loss))
                << ' ';
    for (const IntervalAccount& one : mix.account().intervals)
      std::cout << one.coverage() << ' ' << one.score / static_cast<double>(one.rounds) << ' ';
    if (const Account own = mix.account(); own.switches) {
      std::cout << *own.switches << ' ' << own.switching_cost.value_or(0) << ' '
                << own.planned_switching_cost.value_or(0) << ' ' << own.drawn_loss.value_or(0)
                << ' ';
    }
    for (const double weight : weights) std::cout << weight << ' ';
  }

 private:
  std::string rule_;
  std::map<std::string, std::string> given_;
};

}  // namespace

int main() try {
  std::cout.precision(17);
  for (std::string line; std::getline(std::cin, line); std::cout << '\n') {
    try {
      const Case given(line);
      given.has("single") ? given.replay<float>() : given.replay<double>();
    } catch (const Error& error) {
      std::cout << "refused: " << error.what();
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

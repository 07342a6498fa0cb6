// The help of `bregot oracle`.
#pragma once

#include <vector>

#include "arguments.hpp"
#include "reading_options.hpp"

namespace bregot::command {

inline constexpr const char* oracle_examples = R"(Examples:
  The best fixed mixture of the forecasts of column y:
    bregot oracle forecasts.csv --target y
  The best weights of any sign for the 0.9 quantile:
    bregot oracle forecasts.csv --target y --loss pinball:0.9 --kind linear
  The best path through a table of losses, changing learner at most 5 times:
    bregot oracle losses.csv --kind switches:5 --trace path.csv
  The best rebalanced portfolio, from each day's prices over the day before's:
    bregot oracle relatives.csv --loss log-wealth

The oracles run on one CPU thread in f64, whatever the options under Machine.
)";

inline std::vector<ReadingOption> oracle_options(OracleArguments& given) {
  const auto into = [](Given& option) {
    return [&option](const std::string& text) { option = text; };
  };
  return {{"--kind", "KIND",
           "convex (default): fixed weights, not negative, that sum to 1;\n"
           "expert: one learner; linear: any fixed weights; switches:M:\n"
           "one learner at a time, changing at most M times",
           into(given.kind)},
          {"--target", "COL",
           "The column that the others forecast; without it, the table\nholds losses",
           into(given.target)},
          {"--loss", "NAME",
           "square (default), absolute, percentage, pinball:TAU, hinge,\n"
           "logistic, log or, without --target, log-wealth",
           into(given.loss)}};
}

}  // namespace bregot::command

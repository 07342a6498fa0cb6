#include "src/streams/route_log/log_checks.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

#include "src/core/require.hpp"
#include "src/core/text/text.hpp"

namespace bregot::detail::route_log {
namespace {

/// Tests whether a guess at each row's model comes true more often than the probabilities allow.
///
/// A right guess scores 1 / probability, up to a cap, so any guess from earlier rows scores at most
/// 1 on average. Betting a fixed share on that gives a supermartingale, which by Ville's inequality
/// ever reaches e^20 in at most 2 of 10^9 true logs.
class GuessTest {
 public:
  void hit(double probability) {
    ++hits_;
    gain_ += std::log1p(stake * (std::min(1 / probability, cap) * slack - 1));
  }
  [[nodiscard]] bool fails(std::size_t rows) const {
    return gain_ + static_cast<double>(rows - hits_) * std::log1p(-stake) > 20;
  }

 private:
  static constexpr double stake = 0.1;
  static constexpr double cap = 100;
  static constexpr double slack = 0.9;  // For probabilities that were rounded down.

  std::size_t hits_ = 0;
  double gain_ = 0;
};

void require_unsorted_losses(const Grid& losses) {
  constexpr std::ptrdiff_t telling = 12;  // So many on each side of a step are no accident.
  std::vector<double> known;
  std::ranges::copy_if(losses.cells, std::back_inserter(known),
                       [](double loss) { return !std::isnan(loss); });
  if (std::ssize(known) < 2 * telling || known[telling - 1] == known.end()[-telling]) return;
  require(!std::ranges::is_sorted(known) && !std::ranges::is_sorted(known, std::greater()),
          "the rows are sorted by their loss; put them in the order in which they were decided");
}

}  // namespace

void require_plausible_draws(const Requests& requests, const RouteLog& log) {
  require(log.probabilities.size() == requests.count,
          "probabilities must have a value for each of the {}", counted(requests.count, "request"));
  std::vector<GuessTest> always(requests.models.size());
  GuessTest as_before;
  for (std::size_t row = 0; row < requests.count; ++row) {
    const double probability = log.probabilities[row];
    // Smaller ones are never drawn, and their weights could overflow.
    if (std::isnan(probability) || probability < 1e-30 || probability > 1 + 1e-9) {
      throw RouteRowError(
          static_cast<Index>(row),
          std::isnan(probability)
              ? "the probability is missing"
              : fmt::format("the probability must be above 0 and at most 1, not {}{}", probability,
                            probability == 0 ? "; log it without rounding" : ""));
    }
    always[static_cast<std::size_t>(log.models[row])].hit(probability);
    if (row > 0 && log.models[row] == log.models[row - 1]) as_before.hit(probability);
  }
  for (std::size_t model = 0; model < always.size(); ++model) {
    require(!always[model].fails(requests.count),
            "the model {} ran far more often than its probabilities allow. Each must be the chance "
            "that the model had of being drawn, and no rows may be left out for their model",
            quote(requests.models[model].name));
  }
  require(!as_before.fails(requests.count),
          "rows have the model of the row before far more often than their probabilities allow, as "
          "if they were sorted or repeated; give each decision once, in the order in which they "
          "were made");
  require_unsorted_losses(requests.losses);
}

}  // namespace bregot::detail::route_log

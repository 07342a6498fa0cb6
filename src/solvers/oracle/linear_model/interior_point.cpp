// Mehrotra's predictor and corrector, with each row's variables stored beside the design.
//
// With the residual r = target − ⟨z, model⟩, each loss is the greatest a r for a slope a in an
// interval: [−1, 1] for the absolute loss, and between 0 and the label for the hinge. The dual
// program asks for slopes with Σ a z = 0, and any such slopes bound the least loss from below.

#include "src/solvers/oracle/linear_model/interior_point.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/solvers/oracle/linear_model/progress.hpp"

namespace bregot::hindsight {
namespace {

constexpr double share_of_the_way = 0.9995;  // To the nearest bound.

/// r = over − under, and the slope has `headroom` above it and `footroom` below. All four stay
/// positive, while over × headroom and under × footroom go to 0.
struct Variables {
  double target = 0;
  Kink kink;
  double over = 0;
  double under = 0;
  double headroom = 0;
  double footroom = 0;
  double residual = 0;
  double d_over = 0;  // The last step worked out.
  double d_under = 0;
  double d_slope = 0;

  /// From the nearer bound, so that a tiny slope keeps its digits.
  [[nodiscard]] double slope() const {
    return footroom < headroom ? kink.lowest + footroom : kink.highest - headroom;
  }
  [[nodiscard]] double weight() const { return 1 / (over / headroom + under / footroom); }
};

/// The products that a step aims at for one row, each over its room.
struct Aim {
  double over = 0;
  double under = 0;
};

struct Step {
  Vector model;
  double primal = 0;    // How much of it to take: in the model, `over` and `under`,
  double dual = 0;      // and in the slopes.
  double products = 0;  // Their sum after that.
};

Variables start_row(double target, Kink kink) {
  const double room = (kink.highest - kink.lowest) / 2;
  return {.target = target,
          .kink = kink,
          .over = std::max(target, 0.0) + 1,
          .under = std::max(-target, 0.0) + 1,
          .headroom = room,
          .footroom = room};
}

class InteriorPoint {
 public:
  /// `start(z, target)` gives each row its variables. A loss below `negligible` counts as none.
  template <class Start>
  InteriorPoint(Design& design, Method method, double negligible, const Start& start)
      : design_(&design),
        negligible_(negligible),
        rows_(design, start),
        equations_(design, method,
                   [this](const auto& visit) {
                     rows_.read([&](Values z, const Variables& row) { visit(z, row.weight()); });
                   }),
        model_(design.width()) {}

  /// `slopes`, if given, gets those that left the least gap.
  Solution solve(Vector* slopes = nullptr) {
    Progress progress(*design_);
    double least_gap = 0;
    for (Step step{.model = model_};;) {
      advance(step);
      if (slopes != nullptr && (slopes->empty() || gap_ < least_gap)) {
        least_gap = gap_;
        slopes->clear();
        rows_.read([&](Values, const Variables& row) { slopes->push_back(row.slope()); });
      }
      if (runs_away(model_)) return progress.result();
      if (loss_ < negligible_) return {.model = model_, .converged = true};
      if (!progress.record(model_, loss_, gap_)) return progress.result();
      equations_.refresh();
      const Step predictor = step_towards([](const Variables&) { return Aim{}; });
      const double mean = products_ / static_cast<double>(2 * design_->rows());
      const double product = mean * std::pow(std::min(predictor.products / products_, 1.0), 3);
      step = step_towards([&](const Variables& row) {
        return Aim{(product + row.d_over * row.d_slope) / row.headroom,
                   (product - row.d_under * row.d_slope) / row.footroom};
      });
    }
  }

 private:
  /// Takes the step, and measures where it leads.
  void advance(const Step& step) {
    add_multiple(model_, step.primal, step.model);
    loss_ = gap_ = products_ = 0;
    Vector imbalance(model_.size());
    rows_.update([&](Values z, Variables& row) {
      row.over += step.primal * row.d_over;
      row.under += step.primal * row.d_under;
      row.headroom -= step.dual * row.d_slope;
      row.footroom += step.dual * row.d_slope;
      const double r = row.residual = row.target - dot(z, model_);
      loss_ += row.kink(r);
      gap_ += r * (r > 0 ? row.headroom : -row.footroom);
      products_ += row.over * row.headroom + row.under * row.footroom;
      add_multiple(imbalance, row.slope(), z);
    });
    gap_ += room_to_fall(imbalance, model_);
  }

  /// The Newton step for the products that `aim_of` gives each row.
  template <class AimOf>
  Step step_towards(const AimOf& aim_of) {
    Vector right(model_.size());
    rows_.read([&](Values z, const Variables& row) {
      const Aim aim = aim_of(row);
      add_multiple(right, row.slope() + row.weight() * (row.residual - aim.over + aim.under), z);
    });
    Step step{.model = equations_.solve(right)};

    // The greatest shares of a variable that the whole step takes away, and what it adds to the
    // products in its primal part, its dual part and both.
    double primal_fall = 0, dual_fall = 0;
    double by_primal = 0, by_dual = 0, by_both = 0;
    rows_.update([&](Values z, Variables& row) {
      const Aim aim = aim_of(row);
      row.d_slope = row.weight() * (row.residual - aim.over + aim.under - dot(z, step.model));
      const double head_fall = row.d_slope / row.headroom;
      const double foot_fall = -row.d_slope / row.footroom;
      row.d_over = aim.over + row.over * (head_fall - 1);
      row.d_under = aim.under + row.under * (foot_fall - 1);
      primal_fall = std::max({primal_fall, -row.d_over / row.over, -row.d_under / row.under});
      dual_fall = std::max({dual_fall, head_fall, foot_fall});
      by_primal += row.d_over * row.headroom + row.d_under * row.footroom;
      by_dual += (row.under - row.over) * row.d_slope;
      by_both += (row.d_under - row.d_over) * row.d_slope;
    });
    step.primal = share_of_the_way / std::max(primal_fall, share_of_the_way);
    step.dual = share_of_the_way / std::max(dual_fall, share_of_the_way);
    step.products =
        products_ + step.primal * by_primal + step.dual * (by_dual + step.primal * by_both);
    return step;
  }

  Design* design_;
  double negligible_;
  RowStates<Variables> rows_;
  NormalEquations equations_;
  Vector model_;
  double loss_ = 0;
  double gap_ = 0;
  double products_ = 0;
};

}  // namespace

Solution least_kinked(Design& design, Method method, Kink kink, std::size_t penalties,
                      Vector* slopes) {
  double total = 0;
  design.pass([&](Values, double target) { total += std::abs(target); });
  const auto rows = static_cast<double>(design.rows());
  const double unit = total / rows;
  std::size_t row = 0;
  InteriorPoint solver(design, method, 1e-14 * rows, [&](Values, double target) {
    return start_row(target / unit, row++ < penalties ? Kink{0, 1} : kink);
  });
  Solution best = solver.solve(slopes);
  best.rescale(unit, unit);
  return best;
}

Solution least_hinge(Design& design, Method method) {
  const auto start = [&](Values z, double label) {
    Variables row = start_row(label, label > 0 ? Kink{0, 1} : Kink{-1, 0});
    // A row far larger than the others starts well on its right side, with a slope to match.
    const double size =
        std::max(1.0, norm(z) / std::sqrt(static_cast<double>(design.rows() * (z.size() + 1))));
    row.headroom = 1 - 0.5 / size;
    row.footroom = 0.5 / size;
    if (label < 0) std::swap(row.headroom, row.footroom);
    (label > 0 ? row.under : row.over) *= size;
    return row;
  };
  Solution best = InteriorPoint(design, method, separated, start).solve();
  if (best.loss == 0) best.rescale(2, 1);  // Every margin was above a half.
  return best;
}

}  // namespace bregot::hindsight

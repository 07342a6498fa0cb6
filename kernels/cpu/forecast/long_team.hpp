// The forecasting rules' team for longer rows: `CpuRowTeam` with the same bits, and with faster
// passes for the rounds in which the guard has work.
#if defined(BREGOT_CPU_FORECAST_LONG_TEAM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_FORECAST_LONG_TEAM_HPP
#undef BREGOT_CPU_FORECAST_LONG_TEAM_HPP
#else
#define BREGOT_CPU_FORECAST_LONG_TEAM_HPP
#endif

#include "kernels/cpu/forecast/short_team.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/cpu/wide.hpp"
#include "kernels/rules/inputs.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Where a search last found its median. It saves passes and changes no result.
template <class Real>
struct MedianHint {
  Real median = 0;
  Real reach = 0;  ///< How far from the guess to look for the next.
};

template <class Real>
class LongRowTeam : public CpuRowTeam<Real> {
  using Base = CpuRowTeam<Real>;
  using Base::width;

 public:
  /// With `graded`, a wakefulness may lie between 0 and 1.
  BREGOT_HOT LongRowTeam(const Base& team, bool graded) : Base(team), graded_(graded) {}

  [[nodiscard]] BREGOT_HOT bool graded() const { return graded_; }
  [[nodiscard]] BREGOT_HOT bool alone() const { return this->thread_.size == 1; }
  [[nodiscard]] BREGOT_HOT MedianHint<Real>& hint(bool of_distances) {
    return hints_[of_distances ? 1 : 0];
  }

  template <class Work>
  BREGOT_HOT void on_short_row(Index size, const Work work) const {
    if (!ShortRowTeam<Real>::suits(size)) return Base::on_short_row(size, work);
    this->sync();
    if (this->leads()) inlined(size, work);
    this->sync();
  }

  /// Takes a pass four packs at a time, but adds in the order of one that is not unrolled.
  template <int Sums, class Pass>
  BREGOT_PASS auto reduce_in_order(Pass pass) {
    constexpr std::size_t count = std::tuple_size_v<decltype(pass(Cursor<Real, true>{}))>;
    static_assert(count <= 3, "with more, `reduce` keeps only one set of totals");
    const Real* const next = this->next_input_;
    return this->template reduce_parts<Sums>([=](Index index, Index end) BREGOT_LAMBDA {
      auto total = Base::template nothing<Sums, Pack<Real>, count>();
      auto second = total;
      for (; index + Wide<Real>::width <= end; index += Wide<Real>::width) {
        auto terms = pass(WideCursor<Real>{index, next, {}});
        BREGOT_UNROLL
        for (int k = 0; k < int{count}; ++k) {
          Twin<Pack<Real>> both{total[k], second[k]};
          both = k < Sums ? both + terms[k].low + terms[k].high
                          : max(max(both, terms[k].low), terms[k].high);
          total[k] = both.low;
          second[k] = both.high;
        }
      }
      for (; index + 2 * width <= end; index += 2 * width) {
        Base::template fold<Sums>(total, pass(Cursor<Real, true>{index, width, {}, {}}));
        Base::template fold<Sums>(second, pass(Cursor<Real, true>{index + width, width, {}, {}}));
      }
      Base::template fold<Sums>(total, second);
      return finish_reduction<Sums>(total, pass, index, end);
    });
  }

 private:
  template <class Work>
  BREGOT_PASS void inlined(Index size, const Work& work) const {
    ShortRowTeam<Real> smaller(size, 0, this->workspace_);
    work(smaller);
  }

  bool graded_;
  std::array<MedianHint<Real>, 2> hints_{};
};

namespace rules {

/// Overloads that of inputs.hpp, with a third copy of the pass for sleepers and no prior. That may
/// fuse a product with the wakefulness into a sum, which keeps the bits only for 0 and 1.
template <int Sums, bool AnyWidth = true, class Real, class Pass>
BREGOT_HOT auto reduce_inputs(LongRowTeam<Real>& team, Inputs<LongRowTeam<Real>> inputs,
                              Pass pass) {
  if constexpr (Pack<Real>::width > 1) {
    if (inputs.sleepers && !inputs.has_prior && !team.graded()) {
      auto with_sleepers = [=](auto at) BREGOT_LAMBDA {
        auto known = inputs;
        known.sleepers = true;
        known.has_prior = known.confined = false;
        return pass(at, known);
      };
      if constexpr (AnyWidth) {
        return team.template reduce_in_order<Sums>(with_sleepers);
      } else {
        return team.template reduce<Sums>(with_sleepers);
      }
    }
  }
  return reduce_inputs<Sums, AnyWidth, LongRowTeam<Real>, Pass>(team, inputs, pass);
}

}  // namespace rules
}  // namespace bregot::detail::BREGOT_TARGET

#endif

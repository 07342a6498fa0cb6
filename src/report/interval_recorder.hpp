// Keeps the latest rounds' forecasts, intervals and targets for a report.
#pragma once

#include <vector>

#include "bregot/report.hpp"
#include "src/core/status_log.hpp"
#include "src/report/history.hpp"

namespace bregot::report {

/// For one replay of an aggregator that has intervals.
template <Precision Real>
class IntervalRecorder {
 public:
  explicit IntervalRecorder(Aggregator<Real>& mix)
      : mix_(&mix), charted_(charted_intervals(mix.options().intervals.size())) {}

  /// Gives the trace of so many rounds whatever `read` needs and the caller left out.
  void complete(Trace<Real>& trace, Index rounds) {
    const Layout ends = {rounds, mix_->batch(), std::ssize(mix_->options().intervals)};
    fill(trace.forecasts, forecasts_, {rounds, mix_->batch()});
    fill(trace.lower, lower_, ends);
    fill(trace.upper, upper_, ends);
  }

  /// One row of what was played, without its round and label.
  Issued read(const Feedback<Real>& rounds, const Trace<Real>& trace, Index row, Index problem) {
    Issued issued{.target = at(rounds.targets, row, problem),
                  .forecast = at(trace.forecasts, row, problem)};
    for (std::size_t k = 0; k < charted_.size(); ++k) {
      const auto interval = static_cast<Index>(charted_[k]);
      issued.lower.at(k) = at(trace.lower, row, problem, interval);
      issued.upper.at(k) = at(trace.upper, row, problem, interval);
    }
    return issued;
  }

 private:
  static void fill(View<Real>& trace, std::vector<Real>& scratch, const Layout& layout) {
    if (trace.given()) return;
    scratch.resize(static_cast<std::size_t>(layout.size()));
    trace = view(scratch, layout);
  }

  double at(View<const Real> values, Index row, Index problem, Index interval = 0) {
    const Layout& layout = values.layout();
    const Real* place = values.data() + row * layout.stride(0);
    if (layout.rank() == 3) place += problem * layout.stride(1) + interval * layout.stride(2);
    // A view lacks an axis only where the index is 0, or where all problems share a value.
    if (layout.rank() == 2 && layout.extent(1) > 1)
      place += (problem + interval) * layout.stride(1);
    if (values.device() == Device::cpu) return *place;
    if (backend_ == nullptr) backend_ = &detail::StatusLog::of(mix_->weights()).backend();
    Real value = 0;
    backend_->download(&value, place, sizeof value);
    return value;
  }

  Aggregator<Real>* mix_;
  std::vector<std::size_t> charted_;
  std::vector<Real> forecasts_, lower_, upper_;
  detail::Backend* backend_ = nullptr;
};

}  // namespace bregot::report

// Which versions of each job are compiled. Each one multiplies the build time by the precisions and
// the instruction sets or team shapes, so everything else is a run-time branch.
#pragma once

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// Without `Weighted` there is no reference, which frees a third of a GPU thread's registers.
template <class J, Form Known, bool Weighted = false, bool Bisect = false>
struct Variant {
  using Job = J;
  static constexpr Form form = Known;
  static constexpr bool weighted = Weighted;
  static constexpr bool bisect = Bisect;
  static constexpr bool plain = false;
  static constexpr bool extended = false;
};

/// For rounds that are `plain()` and allow no missing value. On a GPU the options cost registers
/// even when they are off.
template <class General>
struct Plain : General {
  static constexpr bool plain = true;
};

/// Can also run rounds that are `extended()`. On a GPU only the teams in memory have it.
template <class General>
struct Extended : General {
  static constexpr bool extended = true;
};

/// Calls `use` with the variant that runs `job`. The normaliser is all solver, so each form pays.
template <class Real, class Use>
auto with_variant(const NormaliseJob<Real>& job, Use use) {
  using Job = NormaliseJob<Real>;
  const bool entropy = job.geometry.form == Form::entropy;
  if (job.bisect && !entropy) return use(Variant<Job, Form::any, true, true>{});
  if (job.geometry.reference) {
    return entropy ? use(Variant<Job, Form::entropy, true>{})
                   : use(Variant<Job, Form::any, true>{});
  }
  switch (job.geometry.form) {
    case Form::entropy:
      return use(Variant<Job, Form::entropy>{});
    case Form::linear:
      return use(Variant<Job, Form::linear>{});
    case Form::square:
      return use(Variant<Job, Form::square>{});
    case Form::inverse_square:
      return use(Variant<Job, Form::inverse_square>{});
    case Form::inverse:
      return use(Variant<Job, Form::inverse>{});
    default:
      return use(Variant<Job, Form::general>{});
  }
}

template <class Real, class Use>
auto with_variant(const RoundsJob<Real>& job, Use use) {
  using Job = RoundsJob<Real>;
  const bool entropy = job.geometry.form == Form::entropy;
  return entropy ? use(Variant<Job, Form::entropy, true>{}) : use(Variant<Job, Form::any, true>{});
}

}  // namespace bregot::detail

// From features to forecasts and losses. Bad data makes a round's values NaN or infinite, which is
// what has an aggregator skip it.
//
// The back end first provides, in the namespace `sets`: `load` and `store` of an aligned pack,
// `load_first` of the lanes that exist, `gather`, `lane_sum`, and the atomic `keep_least`.
#if defined(BREGOT_LEARNERS_FORECASTS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_FORECASTS_HPP
#undef BREGOT_LEARNERS_FORECASTS_HPP
#else
#define BREGOT_LEARNERS_FORECASTS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// Copies every `step`th feature of a row from `first`, and returns whether any was bad.
template <class Real>
BREGOT_FN bool copy_features(const LearnerJob<Real>& job, Index row, Index first, Index step) {
  const Row<const Real> from = job.features.row(row, 0);
  Real* const to = job.input_row(row);
  bool bad = false;
  for (Index j = first; j < job.set.features; j += step) {
    const Real feature = from.data[j * from.stride];
    bad |= !is_finite(feature);
    to[j] = feature;
  }
  return bad;
}

/// The input that intercepts multiply. It also spoils the learners that read no bad feature.
template <class Real>
BREGOT_HOT Real& unit_of(const LearnerJob<Real>& job, Index row) {
  return job.input_row(row)[job.set.features];
}

template <class Real>
BREGOT_HOT void mark_row(const LearnerJob<Real>& job, Index row, bool bad) {
  unit_of(job, row) = bad ? not_a_number<Real> : 1;
}

/// `value`, or NaN where `source` is not finite.
template <class Real>
BREGOT_HOT Pack<Real> unless_spoilt(Pack<Real> source, Pack<Real> value) {
  return fma(source, Real(0), value);
}

template <class Real>
BREGOT_HOT Pack<Real> linked(Link link, Pack<Real> margin) {
  if (link == Link::identity) return margin;
  if (link == Link::logistic) {
    const Pack<Real> tail = exp(-abs(margin));
    return unless_spoilt(margin, select(margin < 0, tail, 1) / (1 + tail));
  }
  // By its root, since a pack's exp stops short of overflow.
  const Pack<Real> root = exp(min(margin * Real(0.5), by_precision<Real>(80, 700)));
  return unless_spoilt(margin, root * root);
}

/// The forecasts of the pack of stumps from `learner`, whose first parameter is at `own`.
template <class Real>
BREGOT_HOT Pack<Real> stump_forecasts(const LearnerJob<Real>& job, Index row, Index learner,
                                      const Real* own) {
  using Plan = SetPlan<Real>;
  const Index panel = job.set.panel;
  const Pack<Real> feature = gather(job.input_row(row), job.set.indices + learner);
  return select(feature > load(own + Plan::threshold * panel), load(own + Plan::above * panel),
                load(own + Plan::below * panel)) *
         unit_of(job, row);
}

template <class Real>
BREGOT_HOT Real sparse_margin(const LearnerJob<Real>& job, Index row, Index learner) {
  const SetPlan<Real>& set = job.set;
  const Real* const x = job.input_row(row);
  Real margin = set.parameters[learner] * unit_of(job, row);  // At depth 1, panels leave no gaps.
  for (Index entry = set.offsets[learner]; entry < set.offsets[learner + 1]; ++entry) {
    margin += set.entries[entry] * x[set.indices[entry]];
  }
  return margin;
}

template <class Real>
BREGOT_HOT bool is_class(Real label, Index classes) {
  return label >= 0 && label < static_cast<Real>(classes) &&
         label == static_cast<Real>(static_cast<Index>(label));
}

/// Finishes the pack of learners from `learner`. A log loss replaces the first class's logit.
template <class Real>
BREGOT_HOT void finish_pack(const LearnerJob<Real>& job, Index row, Index learner) {
  using P = Pack<Real>;
  const SetPlan<Real>& set = job.set;
  Real* const logits = job.tile_row(row) + learner;
  if (job.finish == Finish::link) return store(logits, linked(set.link, load(logits)));

  P top = -largest<Real>;
  P spoilt = Real(0);
  for (Index k = 0; k < set.classes; ++k) {
    const P logit = load(logits + k * set.pitch);
    top = max(top, logit);
    spoilt = unless_spoilt(logit, spoilt);
  }
  P sum = Real(0);
  for (Index k = 0; k < set.classes; ++k) sum = sum + exp(load(logits + k * set.pitch) - top);
  // Kept apart from `top`, which would swallow its digits.
  const P excess = log(sum) + spoilt;

  if (job.finish == Finish::log_loss) {
    const Real label = job.labels.at(row, 0);
    if (!is_class(label, set.classes)) return store(logits, P(not_a_number<Real>));
    return store(logits, (top - load(logits + static_cast<Index>(label) * set.pitch)) + excess);
  }
  for (Index k = 0; k < set.classes; ++k) {
    store(logits + k * set.pitch, (load(logits + k * set.pitch) - top) - excess);
  }
}

/// Copies a learner's forecast, or its probabilities, to the caller's table.
template <class Real>
BREGOT_HOT void deliver(const LearnerJob<Real>& job, Index row, Index learner) {
  const Real* const from = job.tile_row(row) + learner;
  const Row<Real> to = job.output.row(row, learner);
  if (job.set.classes == 1) {
    *to.data = *from * unit_of(job, row);
    return;
  }
  for (Index k = 0; k < job.set.classes; ++k) {
    to.data[k * to.stride] = std::exp(from[k * job.set.pitch]);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif

#include "src/rules/meta_engine.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/core/require.hpp"
#include "src/rules/round_tiles.hpp"
#include "src/rules/rule_state.hpp"

namespace bregot::detail {
namespace {

/// Whole packs on every back end.
constexpr Index padded(Index size) { return (size + 7) / 8 * 8; }

template <class T>
Buffer<T> zeros(Backend& backend, std::initializer_list<Index> extents) {
  Index size = 1;
  for (const Index extent : extents) {
    if (extent > 0 && size > std::numeric_limits<Index>::max() / extent) {
      throw MemoryError("this rule's state is more than any memory holds; is the delay right?");
    }
    size *= extent;
  }
  return Buffer<T>::zeros(backend, size);
}

/// Each problem's `width` values, `times` over. Values that all problems share stay as they are.
std::vector<double> repeated(const std::vector<double>& values, Index width, Index times) {
  if (std::ssize(values) <= width) return values;
  std::vector<double> copies;
  for (auto row = values.begin(); row != values.end(); row += width) {
    for (Index copy = 0; copy < times; ++copy) copies.insert(copies.end(), row, row + width);
  }
  return copies;
}

template <class Real>
Real log_size(Index size) {
  return static_cast<Real>(std::log(static_cast<double>(std::max<Index>(size, 2))));
}

}  // namespace

template <class Real>
Panel<Real>::Panel(Backend& backend, const MetaSettings& settings, const AggregatorOptions& options,
                   const RoundsJob<Real>& rounds)
    : job_template_{rounds}, capped_(!options.budgets.empty()) {
  MetaJob<Real>& job = job_template_;
  job.size = static_cast<int>(settings.members.size());
  job.pitch = padded(job.learners);
  job.chair_pitch = padded(job.size);
  job.timetable = {options.delay, options.block};
  job.confined = settings.confined;
  seat(backend, settings, options);

  if (settings.ridge || !settings.groups.empty()) {
    seat_groups(backend, settings, options);
  } else {
    const bool three = std::ranges::any_of(
        settings.members, [](const Member& member) { return member.scheme >= RuleKind::boa; });
    job.books = three ? 3 : 2;
  }
  const Index slots = job.timetable.lags() ? job.timetable.slots() : 0;
  const Index chairs = job.size > 1 ? job.problems : 0;
  member_books_ = zeros<Real>(backend, {job.problems, job.size, job.books, job.pitch});
  chair_books_ = zeros<Real>(backend, {chairs, job.most_books, job.chair_pitch});
  records_ = zeros<Record>(backend, {job.problems, job.size + 1});
  member_ring_ = zeros<Real>(backend, {job.problems, slots, job.size, job.pitch});
  chair_ring_ = zeros<Real>(backend, {chairs, slots, job.chair_pitch});
  chair_minutes_ = zeros<Real>(backend, {job.problems, job.minutes, job.chair_pitch});
  job.member_books = member_books_.data();
  job.chair_books = chair_books_.data();
  job.records = records_.data();
  job.member_ring = member_ring_.data();
  job.chair_ring = chair_ring_.data();
  job.chair_minutes = chair_minutes_.data();
  runner_ = backend.prepare(job);
}

template <class Real>
Panel<Real>::~Panel() = default;

template <class Real>
void Panel<Real>::seat(Backend& backend, const MetaSettings& settings,
                       const AggregatorOptions& options) {
  std::vector<Member> members = settings.members;
  members.push_back(settings.chair);
  members_ = {backend, members};
  job_template_.members = members_.data();
  job_template_.log_size = log_size<Real>(job_template_.learners);
  job_template_.chair_log_size = log_size<Real>(job_template_.size);

  const Distribution prior(options.prior, options.batch, job_template_.learners,
                           weight_floor<Real>(), "prior");
  if (!prior.uniform()) {
    origin_ =
        prior.upload(backend, job_template_.origin, [](Index, double weight) { return weight; });
  }
  std::vector<double> standing(settings.members.size());
  std::ranges::transform(settings.members, standing.begin(), &Member::prior);
  const Distribution among(standing, 1, job_template_.size, weight_floor<Real>(),
                           "the members' prior");
  if (among.uniform()) return;
  Table<const Real> table;
  chair_prior_ = among.upload(backend, table, [](Index, double weight) { return weight; });
  job_template_.chair_prior = table.data;
}

template <class Real>
void Panel<Real>::seat_groups(Backend& backend, const MetaSettings& settings,
                              const AggregatorOptions& options) {
  MetaJob<Real>& job = job_template_;
  job.group_size = job.size / static_cast<int>(std::max<std::size_t>(settings.groups.size(), 1));
  const Index batch = job.problems * job.group_size;
  require(job.size == 1 || job.problems < (Index{1} << 31) / job.group_size,
          "a batch of {} is too large to tune; give the rule's settings", job.problems);
  if (settings.ridge) {
    job.linear = true;
    ridge_.emplace(backend, *settings.ridge,
                   Distribution(options.prior, options.batch, job.learners, 0, "prior"),
                   job.problems);
  }

  // A lone member may meet more than its chair does: a solver that does not converge.
  chair_echoes_ = job.size == 1 && !settings.ridge;
  echo_.emplace(backend, batch, OnBadData::record, false);
  AggregatorOptions inner{.batch = batch,
                          .prior = repeated(options.prior, job.learners, job.group_size),
                          .loss = loss_of(options),
                          .seed = options.seed,
                          .first_id = options.first_id,
                          .budgets = repeated(options.budgets, 1, job.group_size)};
  if (capped_) inner.criteria = options.criteria;
  for (Settings group : settings.groups) {
    if (job.group_size > 1) {
      std::vector<double> rates;
      for (Index problem = 0; problem < job.problems; ++problem) {
        rates.insert(rates.end(), group.rate.values().begin(), group.rate.values().end());
      }
      group.rate = std::move(rates);
    }
    groups_.push_back(std::make_unique<RuleState<Real>>(
        backend, job.learners, group, inner, chair_echoes_ ? job.status_arrays : echo_->log()));
    job.confined = groups_.back()->confined();
  }

  const Index round_size = job.problems * job.size * job.pitch;
  tile_ = tile_rounds(backend.device(), round_size * Index{sizeof(Real)});
  offers_ = zeros<Real>(backend, {tile_, round_size});
  job.offers = {offers_.data(), round_size, job.pitch, 1};
}

template <class Real>
void Panel<Real>::collect_offers(const RoundsJob<Real>& call) {
  Table<Real> offers{offers_.data(), job_template_.offers.round_stride, job_template_.pitch, 1};
  if (ridge_) ridge_->run(call, offers);
  for (const auto& group : groups_) {
    RoundsJob<Real> job = group->job_template();
    job.levels = call.levels;
    job.fan = static_cast<std::uint32_t>(job_template_.group_size);
    job.rounds = call.rounds;
    job.first_round = call.first_round;
    job.lengths = call.lengths;
    job.learn = call.learn;
    job.values = call.values;
    job.targets = call.targets;
    job.awake = call.awake;
    job.traced_weights = offers;
    job.traces_all = call.learn && job_template_.timetable.lags();
    group->run(job);
    offers.data += job.problems * job_template_.pitch;
  }
}

template <class Real>
void Panel<Real>::sit(const RoundsJob<Real>& call) {
  static_cast<RoundsJob<Real>&>(job_template_) = call;
  job_template_.gradient =
      false;  // The account needs the losses alone; each member has its own setting.
  if (chair_echoes_ && echo_) job_template_.status_arrays = echo_->log();
  runner_->run(job_template_);
}

template <class Real>
void Panel<Real>::run(const RoundsJob<Real>& call) {
  require(!job_template_.linear || !call.traced_draws,
          "ridge has weights of either sign, so no learner can be drawn from them");
  require(!capped_ || !call.awake || !call.learn || !job_template_.timetable.lags(),
          "with a delay or blocks, a budget cannot be kept among sleeping learners");
  if (!job_template_.offers) return sit(call);
  in_parts(call, tile_, [&](const RoundsJob<Real>& part) {
    collect_offers(part);
    sit(part);
  });
}

template <class Real>
void Panel<Real>::visit_state(StateVisitor& visitor) {
  visitor.rows("member_books", member_books_, job_template_.learners, job_template_.pitch);
  visitor.rows("member_ring", member_ring_, job_template_.learners, job_template_.pitch);
  visitor.rows("chair_books", chair_books_, job_template_.size, job_template_.chair_pitch);
  visitor.rows("chair_ring", chair_ring_, job_template_.size, job_template_.chair_pitch);
  visitor.records(records_, [](Record& record, auto visit) {
    visit("peak", record.peak);
    visit("energy", record.energy);
  });
  if (ridge_) visitor.rows("ridge", ridge_->state());
  for (std::size_t k = 0; k < groups_.size(); ++k) {
    visitor.within(fmt::format("group{}", k), [&] { groups_[k]->visit_state(visitor); });
  }
}

template class Panel<float>;
template class Panel<double>;

}  // namespace bregot::detail

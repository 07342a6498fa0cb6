// The normaliser on rows that are too long for the chip, where each pass costs a trip to memory.
// It is written by hand because a pass of CUB's cannot keep a thread's own scores for the next.

#include "kernels/cuda/long_rows.hpp"

#include "kernels/cuda/row_teams.cuh"

// After the GPU's packs.
#include "kernels/simplex/normalise.hpp"

namespace bregot::detail::gpu {
namespace {

template <class Real>
constexpr int block_threads = Limits<NormaliseJob<Real>>::memory_threads;

/// A thread has so many loads in flight, which the memory needs to reach its rate.
constexpr int group_packs = 4;
template <class Real>
using Group = std::array<Pack<Real>, group_packs>;

/// Calls `work(x)` for each value.
template <class Real, class Work>
BREGOT_FN void each_value(const Group<Real>& group, Work work) {
  repeat<group_packs>(
      [&](int k) { repeat<pack_width<Real>>([&](int lane) { work(group[k][lane]); }); });
}

/// The sum of `term(pack)` over a group's values.
template <class Real, class Term>
BREGOT_FN Real sum_over(const Group<Real>& group, Term term) {
  const Pack<Real> lanes = (term(group[0]) + term(group[1])) + (term(group[2]) + term(group[3]));
  Real sum = 0;
  repeat<pack_width<Real>>([&](int lane) { sum += lanes[lane]; });
  return sum;
}

/// Kahan's summation, since a thread may add thousands of terms.
template <class Real>
struct CompensatedSum {
  Real value = 0;
  Real error = 0;

  BREGOT_FN void add(Real term) {
    term += error;
    const Real sum = value + term;
    error = term - (sum - value);
    value = sum;
  }
};

// A group at the end of a row, or in a row that is not wide. `left` values lie from `start` on.
// They stay out of line, since their addresses would take the registers of the usual path.

template <class Real>
BREGOT_APART Group<Real> read_lanes(const Real* start, Index stride, int step, Index left) {
  Group<Real> group;
  repeat<group_packs>([&](int k) {
    group[k] = by_lane<Pack<Real>>([&](int lane) {
      const int place = k * step + lane;
      return place < left ? start[place * stride] : -infinity<Real>;
    });
  });
  return group;
}

template <class Real>
BREGOT_APART void write_lanes(Real* start, Index stride, int step, Index left, Group<Real> group) {
  repeat<group_packs>([&](int k) {
    repeat<pack_width<Real>>([&](int lane) {
      const int place = k * step + lane;
      if (place < left) start[place * stride] = group[k][lane];
    });
  });
}

/// A grid team whose threads can also go through their packs alone, and combine what they found.
template <class Real>
class LongRowTeam : public GridTeam<NormaliseJob<Real>> {
  using Base = GridTeam<NormaliseJob<Real>>;
  using Common = TeamOf<Base, Real, GridGroup<Real>>;
  static constexpr int width = pack_width<Real>;

 public:
  using Base::Base;

  /// The first `Sums` of the threads' values are summed, and of the rest the maximum is taken.
  template <int Sums, std::size_t Count>
  BREGOT_FN std::array<Real, Count> combine(const std::array<Real, Count>& own) {
    Reduction<Sums, Real, Count> total;
    total.values = own;
    Common::group_.combine(total);
    return total.values;
  }

  /// Calls `work(group)` for this thread's scores. Those past the row's end are -inf.
  template <class Work>
  BREGOT_FN void scan(Row<Real> scores, Work work) const {
    visit(scores, first(), group_packs * step(),
          [&](Index /*index*/, const Group<Real>& group) BREGOT_LAMBDA { work(group); });
  }

  /// Writes `weight(pack)` for this thread's scores. It goes backwards, since the cache still has
  /// the end of the row.
  template <class Weight>
  BREGOT_FN void transform(Row<Real> scores, Row<Real> weights, Weight weight) const {
    const int stride = group_packs * step();
    const Index last = first() + (this->size() - 1 - first()) / stride * stride;
    visit(scores, last, -stride, [&](Index index, Group<Real> group) BREGOT_LAMBDA {
      repeat<group_packs>([&](int k) BREGOT_LAMBDA { group[k] = weight(group[k]); });
      write(weights, index, group);
    });
  }

 private:
  /// The next group's loads are in flight during the work on this one.
  template <class Work>
  BREGOT_FN void visit(Row<Real> row, Index index, int stride, Work work) const {
    const auto exists = [&](Index at) { return at >= 0 && at < this->size(); };
    if (!exists(index)) return;
    Group<Real> next = read(row, index);
#pragma unroll 1
    for (; exists(index); index += stride) {
      const Group<Real> group = next;
      if (exists(index + stride)) next = read(row, index + stride);
      work(index, group);
    }
  }

  BREGOT_FN Index first() const { return Index{Common::group_.rank()} * width; }
  /// From one pack of a group to the next.
  BREGOT_FN int step() const { return Common::group_.size() * width; }
  BREGOT_FN bool is_whole(Row<Real> row, Index index) const {
    return is_wide(row) & (index + (group_packs - 1) * step() + width <= this->size());
  }

  BREGOT_FN Group<Real> read(Row<Real> row, Index index) const {
    if (!is_whole(row, index)) {
      return read_lanes(row.data + index * row.stride, row.stride, step(), this->size() - index);
    }
    Group<Real> group;
    repeat<group_packs>([&](int k) {
      group[k] = *reinterpret_cast<const Pack<Real>*>(row.data + index + k * step());
    });
    return group;
  }

  BREGOT_FN void write(Row<Real> row, Index index, const Group<Real>& group) const {
    if (!is_whole(row, index)) {
      return write_lanes(row.data + index * row.stride, row.stride, step(), this->size() - index,
                         group);
    }
    repeat<group_packs>(
        [&](int k) { write_pack(Row<Real>{row.data + index}, true, k * step(), width, group[k]); });
  }
};

/// Softmax in one read. Each thread sums exp(y − base), and raises its base when a score is far
/// above it. If it followed every new maximum, a rising row would round the sum at each step.
template <class Real>
class RunningSoftmax {
 public:
  BREGOT_FN RunningSoftmax(LongRowTeam<Real>& team, Row<Real> scores) {
    constexpr Real headroom = 2;
    Real base = -largest<Real>;
    CompensatedSum<Real> sum;
    team.scan(scores, [&](const Group<Real>& group) BREGOT_LAMBDA {
      Real most = -infinity<Real>;
      each_value(group, [&](Real y) { most = std::fmax(most, y); });
      if (most > base + headroom) {
        const Real factor = std::exp(base - most);
        sum = {sum.value * factor, sum.error * factor};
        base = most;
      }
      sum.add(sum_over(group, [=](Pack<Real> y) { return exp(y - base); }));
    });
    base_ = team.template combine<0>(std::array{base})[0];
    mass_ = team.template combine<1>(std::array{sum.value * std::exp(base - base_)})[0];
  }

  BREGOT_FN bool is_usual() const { return is_finite(mass_) && mass_ > 0; }
  /// The score that the ratio belongs to; -inf if there is none.
  BREGOT_FN Real top() const { return mass_ == 0 ? -infinity<Real> : base_; }

  /// Writes the weights, and returns the ratio.
  BREGOT_FN Real solve(LongRowTeam<Real>& team, const Entropy<Real>& /*generator*/,
                       const Geometry<Real>& /*geometry*/, Row<Real> scores,
                       Row<Real> weights) const {
    const Real ratio = 1 / mass_;
    team.transform(scores, weights,
                   [ratio, base = base_](Pack<Real> y) { return exp(y - base) * ratio; });
    return ratio;
  }

 private:
  Real base_;
  Real mass_;
};

/// A thread's candidates for having weight. They lie in its local memory, which the caches hold.
template <class Real>
struct CandidateList {
  static constexpr int group_size = group_packs * pack_width<Real>;
  static constexpr int capacity = 64;

  BREGOT_FN Real& operator[](int i) { return reinterpret_cast<Real*>(groups)[i]; }

  Group<Real> groups[capacity / group_size];
};

/// The solver's view of a row in which only the scores near the top have weight. Each thread holds
/// a few *candidates*, and goes back to the row only while a score that it left out may have
/// weight.
///
/// The first read keeps the largest score at each place of a group. The root for those alone bounds
/// the row's from above, and so gives a cut-off. A thread that left out a score above it reads its
/// part again, and keeps all those that are. Only a thread with too many reads it in every step.
template <class R>
class Candidates {
 public:
  using Real = R;
  using Column = Row<Real>;

  BREGOT_FN Candidates(LongRowTeam<Real>& team, Row<Real> scores, CandidateList<Real>& list)
      : team_(team), scores_(scores), held_(list) {
    Group<Real> maxima;
    maxima.fill(-infinity<Real>);
    Real sum = 0;
    team.scan(scores, [&](const Group<Real>& group) BREGOT_LAMBDA {
      sum += sum_over(group, [](Pack<Real> y) { return select(y < -largest<Real>, 0, y); });
      Group<Real> beaten;
      repeat<group_packs>([&](int k) {
        beaten[k] = min(maxima[k], group[k]);
        maxima[k] = max(maxima[k], group[k]);
      });
      each_value(beaten, [&](Real y) { left_out_ = std::fmax(left_out_, y); });
    });
    held_.groups[0] = maxima;
    Real top = -infinity<Real>;
    each_value(maxima, [&](Real y) { top = std::fmax(top, y); });
    const auto all = team.template combine<1>(std::array{sum, top});
    sum_ = all[0];
    top_ = all[1];
  }

  BREGOT_FN bool is_usual() const { return is_finite(sum_) && is_finite(top_); }
  BREGOT_FN Real top() const { return top_; }

  /// Writes the weights, and returns the top ratio.
  template <class G>
  BREGOT_FN Real solve(LongRowTeam<Real>& team, const G& generator, const Geometry<Real>& geometry,
                       Row<Real> scores, Row<Real> weights) {
    const Scores<Candidates> row{scores, weights, {}, false, top_};
    const Real spread = top_ - quotient(sum_, static_cast<Real>(team.size()));
    const Real guess = first_guess(generator, geometry, spread);
    Root<Real> root{infinity<Real>, 0};
    // First for the maxima, then for the row. As a loop, the solver is compiled once.
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      whole_row_ = turn == 1;
      if (whole_row_) prune(*this, generator, top_, root.ratio);
      root = solve_by_steps(*this, generator, geometry, row, std::fmin(guess, root.ratio));
    }
    team.transform(scores, weights, [&](Pack<Real> y) BREGOT_LAMBDA {
      return weight_at(generator, row, root, [=](Column /*scores*/) { return y; });
    });
    return root.ratio;
  }

  // What `solve_by_steps` asks of a team, and of its active set.

  struct List {
    Candidates& candidates;

    BREGOT_FN void keep_from(Real cut_off) const { candidates.keep_from(cut_off); }
    template <int Count, class Terms>
    BREGOT_FN std::array<Real, Count> sum(Terms terms) const {
      return candidates.template sum<Count>(terms);
    }
  };
  BREGOT_FN List active_set(Column /*scores*/, Column /*weights*/, bool /*weighted*/) {
    return {*this};
  }

  BREGOT_FN void keep_from(Real cut_off) { cut_off_ = std::fmax(cut_off_, cut_off); }

 private:
  static constexpr int group_size = CandidateList<Real>::group_size;
  static constexpr int capacity = CandidateList<Real>::capacity;

  template <int Count, class Terms>
  BREGOT_FN std::array<Real, Count> sum(Terms terms) {
    std::array<CompensatedSum<Real>, Count> sums;
    const auto add = [&](const Group<Real>& group) BREGOT_LAMBDA {
      repeat<Count>([&](int k) BREGOT_LAMBDA {
        sums[k].add(sum_over(group, [&](Pack<Real> y) { return terms(y, Pack<Real>(1))[k]; }));
      });
    };
    if (whole_row_ && left_out_ >= cut_off_) {
      gather(add);
    } else {
#pragma unroll 1
      for (int k = 0; k < groups_held_; ++k) add(held_.groups[k]);
    }
    std::array<Real, Count> own;
    repeat<Count>([&](int k) { own[k] = sums[k].value; });
    return team_.template combine<Count>(own);
  }

  /// Calls `work(group)` for this thread's scores, and keeps those from the cut-off up if they fit.
  template <class Work>
  BREGOT_FN void gather(Work work) {
    int count = 0;
    team_.scan(scores_, [&](const Group<Real>& group) BREGOT_LAMBDA {
      work(group);
      if (count > capacity) return;
      each_value(group, [&](Real y) BREGOT_LAMBDA {
        if (!(y >= cut_off_)) return;
        if (count < capacity) held_[count] = y;
        ++count;
      });
    });
    left_out_ = infinity<Real>;
    if (count > capacity) return;
    left_out_ = -infinity<Real>;
    while (count % group_size != 0) held_[count++] = -infinity<Real>;
    groups_held_ = count / group_size;
  }

  LongRowTeam<Real>& team_;
  Row<Real> scores_;
  CandidateList<Real>& held_;
  int groups_held_ = 1;
  Real sum_;
  Real top_;
  Real cut_off_ = -largest<Real>;
  Real left_out_ = -infinity<Real>;  // At least any score from the cut-off up that is not held.
  bool whole_row_ = false;
};

/// With room for two blocks on a processor, the loops would spill.
template <class Real, Form Known>
__global__ __launch_bounds__(block_threads<Real>, 1) void normalise_long_rows(
    const __grid_constant__ NormaliseJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  const Geometry<Real>& geometry = job.geometry;
  const Generator<Real, Known> generator(geometry);
  LongRowTeam<Real> team(job, launch);
  const Share share = team.share(job.problems);
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    const Row<Real> scores = team.load(job.scores.row(0, problem), 0);
    const Row<Real> weights = job.weights.row(0, problem);
    [[maybe_unused]] CandidateList<Real> list;  // Apart, so that the solver stays in registers.
    auto solver = [&]() BREGOT_LAMBDA {
      if constexpr (Known == Form::entropy) {
        return RunningSoftmax<Real>(team, scores);
      } else {
        return Candidates<Real>(team, scores, list);
      }
    }();
    const RoundStatus status = solver.is_usual()
                                   ? RoundStatus{}
                                   : inspect(team, {scores, weights, {}, false, solver.top()});
    Real constant = not_a_number<Real>;
    if (status.cause == Cause::none) {
      const Real ratio = solver.solve(team, generator, geometry, scores, weights);
      constant = derivative(generator, geometry, ratio) - solver.top();
    } else {
      report(team, job.status_arrays, job.first_row + problem, job.call, status);
      const Real even = quotient(geometry.unit, geometry.total);
      team.each([=](auto at) { at.set(weights, even); });
    }
    if (job.constants && team.leads()) job.constants.at(0, problem) = constant;
  }
}

}  // namespace

template <class Real>
const void* long_row_kernel(const NormaliseJob<Real>& job_template) {
  auto* kernel = &normalise_long_rows<Real, Form::entropy>;
  if (job_template.geometry.form == Form::linear) kernel = &normalise_long_rows<Real, Form::linear>;
  if (job_template.geometry.form == Form::square) kernel = &normalise_long_rows<Real, Form::square>;
  return reinterpret_cast<const void*>(kernel);
}

template const void* long_row_kernel(const NormaliseJob<float>&);
template const void* long_row_kernel(const NormaliseJob<double>&);

}  // namespace bregot::detail::gpu

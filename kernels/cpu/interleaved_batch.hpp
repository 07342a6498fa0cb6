// An interleaved batch is a few packs of problems side by side, with a SIMD lane for each, so that
// nothing is reduced across lanes. Here are its lane vectors, its loops, and the moves between rows
// and lane vectors.
#if defined(BREGOT_CPU_INTERLEAVED_BATCH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_BATCH_HPP
#undef BREGOT_CPU_INTERLEAVED_BATCH_HPP
#else
#define BREGOT_CPU_INTERLEAVED_BATCH_HPP
#endif

#include "kernels/cpu/pack.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Runs a job's problems an interleaved batch at a time. `run(first, count, more)` takes `count` of
/// them, and `more` tells that a whole interleaved batch follows.
template <class Job>
class InterleavedBatch;

/// Several packs, so that one's work fills the waits in another's.
template <class Real>
inline constexpr Index interleaved_size =
    std::min<Index>(4 * Pack<Real>::width, 128 / sizeof(Real));

/// A set of an interleaved batch's problems, with a bit for each lane.
using LaneSet = std::uint64_t;
constexpr LaneSet only(Index lane) { return LaneSet{1} << static_cast<unsigned>(lane); }
constexpr LaneSet leading(Index count) { return only(count) - 1; }

/// A `T` for each problem of an interleaved batch.
template <class Real, class T = Real>
struct alignas(sizeof(Pack<T>)) LaneVector : std::array<T, interleaved_size<Real>> {};

/// One pack's place in a lane vector, as a `Cursor` is in a column. A pack of doubles can be read
/// from a lane vector of floats, and rounded into one.
template <class Real>
struct Place {
  using P = Pack<Real>;
  using Tag = typename P::Tag;

  Index index;

  BREGOT_HOT P operator()(const Real* vector) const { return hn::Load(Tag(), vector + index); }
  BREGOT_HOT void set(Real* vector, P x) const { hn::Store(x.raw, Tag(), vector + index); }

  template <class Of, class T>
  BREGOT_HOT P operator()(const LaneVector<Of, T>& vector) const {
    if constexpr (std::is_same_v<T, Real>) {
      return (*this)(vector.data());
    } else {
      return hn::PromoteTo(Tag(), hn::Load(hn::Rebind<T, Tag>(), &vector[index]));
    }
  }
  template <class Of, class T>
  BREGOT_HOT void set(LaneVector<Of, T>& vector, P x) const {
    if constexpr (std::is_same_v<T, Real>) {
      set(vector.data(), x);
    } else {
      const hn::Rebind<T, Tag> narrow;
      hn::Store(hn::DemoteTo(narrow, x.raw), narrow, &vector[index]);
    }
  }

  [[nodiscard]] BREGOT_HOT LaneSet lane_set(Mask<Real> mask) const {
    std::array<std::uint8_t, 8> bytes{};
    hn::StoreMaskBits(Tag(), mask.raw, bytes.data());
    return (bytes[0] | LaneSet{bytes[1]} << 8U) << static_cast<unsigned>(index);
  }
};

template <class Visit>
BREGOT_HOT void each_lane(LaneSet lane_set, const Visit visit) {
  for (; lane_set != 0; lane_set &= lane_set - 1) visit(Index{std::countr_zero(lane_set)});
}

/// Calls `pass(at)` for each pack of `T`. Lanes without a problem at work may hold anything.
template <class Real, class T = Real, class Pass>
BREGOT_HOT void each_pack(const Pass pass) {
  BREGOT_UNROLL
  for (Index index = 0; index < interleaved_size<Real>; index += Pack<T>::width)
    pass(Place<T>{index});
}

template <class Real>
BREGOT_HOT LaneVector<Real> filled(Real value) {
  LaneVector<Real> vector;
  each_pack<Real>([&](Place<Real> at) BREGOT_LAMBDA { at.set(vector, value); });
  return vector;
}

/// Copies a pack at a time, so that a running total in a local lane vector can stay in registers.
template <class Real>
BREGOT_HOT void copy(const LaneVector<Real>& from, LaneVector<Real>& to) {
  each_pack<Real>([&](Place<Real> at) BREGOT_LAMBDA { at.set(to, at(from)); });
}

/// Fetches the `part`-th `Count` values into the cache.
template <Index Count, class T>
BREGOT_HOT void fetch(const T* values, Index part) {
  BREGOT_UNROLL
  for (std::size_t k = 0; k < Count * sizeof(T); k += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(values + part * Count) + k);
  }
}

/// Shuffles are cheap within 16 bytes, so rows move in pieces of so many values.
template <class Real>
inline constexpr Index piece = std::min<Index>(16 / sizeof(Real), Pack<Real>::width);

// Highway has no shuffles for packs of one, so the next three find them by their arguments.

/// The vector whose pieces lie `piece` rows from each other.
template <class Tag, class T>
BREGOT_HOT hn::Vec<Tag> load_pieces(Tag tag, const T* from, Index apart) {
  if constexpr (constexpr Index lanes = hn::MaxLanes(Tag()); lanes == piece<T>) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return Combine(tag, load_pieces(half, from + lanes / 2 * apart, apart),
                   load_pieces(half, from, apart));
  }
}

template <class Tag, class T>
BREGOT_HOT void store_pieces(Tag tag, hn::Vec<Tag> vector, T* to, Index apart) {
  if constexpr (constexpr Index lanes = hn::MaxLanes(Tag()); lanes == piece<T>) {
    hn::StoreU(vector, tag, to);
  } else {
    const hn::Half<Tag> half;
    store_pieces(half, hn::LowerHalf(half, vector), to, apart);
    store_pieces(half, UpperHalf(half, vector), to + lanes / 2 * apart, apart);
  }
}

/// Transposes each square of pieces that have the same place in their packs.
template <class Real>
BREGOT_HOT void transpose([[maybe_unused]] std::array<Pack<Real>, piece<Real>>& packs) {
  if constexpr (constexpr Index half = piece<Real> / 2; half > 0) {
    const typename Pack<Real>::Tag tag;
    BREGOT_UNROLL
    for (Index pass = 0; pass < half; ++pass) {  // log₂ of 2 or 4
      const auto from = packs;
      BREGOT_UNROLL
      for (Index k = 0; k < half; ++k) {
        packs[2 * k] = InterleaveLower(tag, from[k].raw, from[k + half].raw);
        packs[2 * k + 1] = InterleaveUpper(tag, from[k].raw, from[k + half].raw);
      }
    }
  }
}

/// `move_rows` for one piece of every row.
template <class Real, class Value, class T>
BREGOT_HOT void move_piece(Value* rows, Index apart, LaneVector<Real, T>* vectors) {
  const typename Pack<T>::Tag tag;
  // Unrolled, this would keep an address for each row, and run out of registers.
#pragma GCC unroll 1
  for (Place<T> at{0}; at.index < interleaved_size<Real>; at.index += Pack<T>::width) {
    Value* first = rows + at.index * apart;
    std::array<Pack<T>, piece<T>> packs;
    BREGOT_UNROLL
    for (Index k = 0; k < piece<T>; ++k) {
      packs[k] = std::is_const_v<Value> ? Pack<T>(load_pieces(tag, first + k * apart, apart))
                                        : at(vectors[k]);
    }
    transpose<T>(packs);
    BREGOT_UNROLL
    for (Index k = 0; k < piece<T>; ++k) {
      if constexpr (std::is_const_v<Value>) {
        at.set(vectors[k], packs[k]);
      } else {
        store_pieces(tag, packs[k].raw, first + k * apart, apart);
      }
    }
  }
}

/// Moves `length` values of each member between its row and as many lane vectors. The first lane's
/// row is `first`, and the rest follow `apart`. Rows of `const` values are read, and others are
/// written.
template <class Real, class Value, class T>
__attribute__((noinline)) BREGOT_FN void move_rows(LaneSet lane_set, Row<Value> first, Index apart,
                                                   Index length, LaneVector<Real, T>* vectors) {
  constexpr bool reads = std::is_const_v<Value>;
  const bool all = lane_set == leading(interleaved_size<Real>);
  if (all && apart == 1) {
    for (Index i = 0; i < length; ++i) {
      each_pack<Real, T>([=](Place<T> at) BREGOT_LAMBDA {
        Value* values = first.data + i * first.stride + at.index;
        if constexpr (reads) {
          at.set(vectors[i], hn::LoadU(typename Pack<T>::Tag(), values));
        } else {
          hn::StoreU(at(vectors[i]).raw, typename Pack<T>::Tag(), values);
        }
      });
    }
  } else if (all && first.stride == 1 && length >= piece<T>) {
    for (Index next = 0; next < length; next += piece<T>) {
      const Index i = std::min(next, length - piece<T>);  // The last piece may overlap.
      move_piece(first.data + i, apart, vectors + i);
    }
  } else {
    for (Index i = 0; i < length; ++i) {
      each_lane(lane_set, [=](Index lane) BREGOT_LAMBDA {
        Value& value = first.data[lane * apart + i * first.stride];
        if constexpr (reads) {
          vectors[i][lane] = value;
        } else {
          value = vectors[i][lane];
        }
      });
    }
  }
}

/// The same for a table's rows in one round, from that of problem `first` on.
template <class Value, class Real>
BREGOT_HOT void move_rows(LaneSet lane_set, const Table<Value>& table, Index round, Index first,
                          Index length, LaneVector<Real>* vectors) {
  move_rows(lane_set, table.row(round, first), table.problem_stride, length, vectors);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif

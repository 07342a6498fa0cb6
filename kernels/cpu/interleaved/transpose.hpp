// Moves between the rows of a job and the columns of an interleaved batch.
#if defined(BREGOT_CPU_INTERLEAVED_TRANSPOSE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_TRANSPOSE_HPP
#undef BREGOT_CPU_INTERLEAVED_TRANSPOSE_HPP
#else
#define BREGOT_CPU_INTERLEAVED_TRANSPOSE_HPP
#endif

#include "kernels/cpu/interleaved/lanes.hpp"
#include "kernels/cpu/pack.hpp"

namespace bregot::detail::BREGOT_TARGET {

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
template <Index Count, class Value, class T>
BREGOT_HOT void move_piece(Value* rows, Index apart, T* column) {
  const typename Pack<T>::Tag tag;
  // Unrolled, this would keep an address for each row, and run out of registers.
#pragma GCC unroll 1
  for (Index lane = 0; lane < Count; lane += Pack<T>::width) {
    Value* first = rows + lane * apart;
    std::array<Pack<T>, piece<T>> packs;
    BREGOT_UNROLL
    for (Index k = 0; k < piece<T>; ++k) {
      packs[k] = std::is_const_v<Value> ? load_pieces(tag, first + k * apart, apart)
                                        : hn::Load(tag, column + k * Count + lane);
    }
    transpose<T>(packs);
    BREGOT_UNROLL
    for (Index k = 0; k < piece<T>; ++k) {
      if constexpr (std::is_const_v<Value>) {
        hn::Store(packs[k].raw, tag, column + k * Count + lane);
      } else {
        store_pieces(tag, packs[k].raw, first + k * apart, apart);
      }
    }
  }
}

/// Moves `length` values between the row of each of `lanes` and a column. The first lane's
/// row is `first`, and the rest follow `apart`. Rows of `const` values are read, and others are
/// written.
template <class Value, class Scalar>
__attribute__((noinline)) BREGOT_FN void move_rows(LaneSet lanes, Row<Value> first, Index apart,
                                                   Index length, Scalar* scalars) {
  using T = std::remove_const_t<Value>;
  constexpr Index count = Scalar::width;
  constexpr bool reads = std::is_const_v<Value>;
  T* const column = &lane_of(*scalars, 0);
  const bool all = lanes == leading(count);
  if (all && apart == 1) {
    for (Index i = 0; i < length; ++i) {
      if constexpr (reads) {
        std::memcpy(column + i * count, first.data + i * first.stride, sizeof(Scalar));
      } else {
        std::memcpy(first.data + i * first.stride, column + i * count, sizeof(Scalar));
      }
    }
  } else if (all && first.stride == 1 && length >= piece<T>) {
    for (Index next = 0; next < length; next += piece<T>) {
      const Index i = std::min(next, length - piece<T>);  // The last piece may overlap.
      move_piece<count>(first.data + i, apart, column + i * count);
    }
  } else {
    each_lane(lanes, [=](Index lane) BREGOT_LAMBDA {
      for (Index i = 0; i < length; ++i) {
        Value& value = first.data[lane * apart + i * first.stride];
        if constexpr (reads) {
          column[i * count + lane] = value;
        } else {
          value = column[i * count + lane];
        }
      }
    });
  }
}

/// The same for a table's rows in one round, from that of problem `first` on.
template <class Value, class Scalar>
BREGOT_HOT void move_rows(LaneSet lanes, const Table<Value>& table, Index round, Index first,
                          Index length, Scalar* scalars) {
  move_rows(lanes, table.row(round, first), table.problem_stride, length, scalars);
}

/// Starts to bring the rows that `move_rows` would move into the cache, if they lie close together.
template <class Real, class Value>
BREGOT_HOT void expect_rows(Row<Value> first, Index apart, Index length) {
  constexpr Index count = lane_count<Real>;
  const auto fetch = [](const Value* values, Index size) BREGOT_LAMBDA {
    prefetch<!std::is_const_v<Value>>(values, 0, size);
    prefetch<!std::is_const_v<Value>>(values, size - 1, 1);  // They need not start on a cache line.
  };
  if (apart == 1) {
    for (Index i = 0; i < length; ++i) fetch(first.data + i * first.stride, count);
  } else if (first.stride == 1 && apart <= 2 * length) {
    fetch(first.data, apart * (count - 1) + length);
  }
}

/// A move of some problems' state, into their lanes or back.
struct Transfer {
  LaneSet lanes;
  Index first;  ///< The problem of lane 0.
  bool loads;

  /// `rows` is problem 0's. Those of `const` values are only loaded.
  template <class Value, class Scalar>
  BREGOT_HOT void operator()(Value* rows, Index apart, Index length, Scalar* scalars) const {
    if (loads) {
      move_rows(lanes, Row<const Value>{rows + first * apart}, apart, length, scalars);
    } else if constexpr (!std::is_const_v<Value>) {
      move_rows(lanes, Row<Value>{rows + first * apart}, apart, length, scalars);
    }
  }
  template <class Value, class Scalar>
  BREGOT_HOT void operator()(const Table<Value>& table, Index length, Scalar* scalars) const {
    if (table) (*this)(table.data, table.problem_stride, length, scalars);
  }

  /// For the doubles of a `Record` from `member` on, and a struct of as many scalars.
  template <class Record, template <class> class Held, class Double>
  BREGOT_HOT void operator()(Record* records, double Record::* member, Held<Double>& held) const {
    constexpr Index apart = Index{sizeof(Record)} / Index{sizeof(double)};
    (*this)(&(records->*member), apart, sizeof(held) / sizeof(Double),
            reinterpret_cast<Double*>(&held));
  }
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif

// The CPU's team: one thread runs the solver, and forks for the products with a matrix.
// Included once for each instruction set, so it has no guard.

namespace bregot::detail::BREGOT_TARGET {

/// The index of each lane.
template <bool Whole>
BREGOT_HOT Pack<double> positions(Cursor<double, Whole> at) {
  return hn::Iota(Pack<double>::Tag(), static_cast<double>(at.index));
}

/// `at.set`, into a column of either precision.
template <bool Whole, class T>
BREGOT_HOT void put(Cursor<double, Whole> at, T* column, Pack<double> x) {
  if constexpr (std::is_same_v<T, double>) {
    at.set(column, x);
  } else {
    const hn::Rebind<float, Pack<double>::Tag> tag;
    std::array<float, Pack<double>::width> part;
    hn::StoreU(hn::DemoteTo(tag, x.raw), tag, Whole ? column + at.index : part.data());
    if (!Whole)
      std::copy_n(part.begin(), std::min(at.count, Pack<double>::width), column + at.index);
  }
}

/// One thread and its lanes.
class Crew {
 public:
  static constexpr bool holds_rows = false;

  [[nodiscard]] static BREGOT_HOT bool leads() { return true; }

  template <class T = double, class Pass>
  static BREGOT_HOT void each(Index size, const Pass pass) {
    Team<T>(size, 0, {}, {}).each(pass);
  }
  template <int Sums, class T = double, class Pass>
  static BREGOT_HOT auto reduce(Index size, const Pass pass) {
    return Team<T>(size, 0, {}, {}).template reduce<Sums>(pass);
  }
  template <class Work>
  static BREGOT_HOT void indices(Index size, const Work work) {
    for (Index i = 0; i < size; ++i) work(i);
  }
};

class Gang : public Crew {
 public:
  BREGOT_HOT Gang(int threads, Index slabs) : threads_(threads), slabs_(slabs) {}

  static BREGOT_HOT void raise(int* flag) { Team<double>::raise(flag); }
  static BREGOT_HOT void sync() {}
  template <int Sums, int OtherSums, class Pass, class OtherPass>
  static BREGOT_HOT auto reduce_both(Index size, const Pass pass, Index other_size,
                                     const OtherPass other_pass) {
    return std::pair{reduce<Sums>(size, pass), reduce<OtherSums>(other_size, other_pass)};
  }
  template <class Work>
  static BREGOT_HOT void alone(const Work work) {
    work();
  }
  template <class Work>
  BREGOT_HOT void in_step(Index /*size*/, const Work work) {
    work(*this);
  }

  template <class Element, class Emit>
  static BREGOT_PASS auto scan(Index size, Direction direction, const Element element,
                               const Emit emit) {
    auto state = decltype(element(0))::start();
    for (Index done = 0; done < size; ++done) {
      const Index i = direction == Direction::up ? done : size - 1 - done;
      const auto after = element(i)(state);
      emit(i, state, after);
      state = after;
    }
    return state;
  }

  template <class Work>
  BREGOT_HOT void rows(Index count, Index length, const Work work) const {
    fork(count, count * length, [=](Index row) {
      Crew crew;
      work(crew, row);
    });
  }

  /// The split depends on the sizes alone, so the thread count changes no bit.
  template <class Work>
  [[nodiscard]] BREGOT_HOT Index slabs(Index count, Index length, const Work work) const {
    const Index used = std::min(slabs_for(count, length), slabs_);
    fork(used, count * length, [=](Index slab) {
      Crew crew;
      work(crew, slab, count * slab / used, count * (slab + 1) / used);
    });
    return used;
  }

  template <bool Sum, class T>
  static BREGOT_FN void merge(const T* slabs, Index pitch, Index used, Index length, double* out) {
    std::copy_n(slabs, length, out);
    for (Index slab = 1; slab < used; ++slab) {
      const T* part = slabs + slab * pitch;
      for (Index i = 0; i < length; ++i) {
        out[i] = Sum ? out[i] + part[i] : std::max<double>(out[i], part[i]);
      }
    }
  }

 private:
  template <class Work>
  BREGOT_HOT void fork(Index parts, Index size, const Work work) const {
    const Index threads = std::min({Index{threads_}, parts, size / slab_grain});
    if (threads <= 1) {
      for (Index part = 0; part < parts; ++part) work(part);
      return;
    }
    Fork<Work> shared{work, parts};
    in_parallel(static_cast<int>(threads), &Fork<Work>::take, &shared);
  }

  template <class Work>
  struct Fork {
    const Work& work;
    Index parts;

    static BREGOT_FN void take(void* context, ThreadRank thread) {
      const auto& self = *static_cast<const Fork*>(context);
      for (Index part = thread.rank; part < self.parts; part += thread.size) self.work(part);
    }
  };

  int threads_;
  Index slabs_;
};

}  // namespace bregot::detail::BREGOT_TARGET

// Moving rows between global memory and the chip.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/groups.cuh"

namespace bregot::detail::gpu {

template <class Real>
BREGOT_FN Real* dynamic_shared() {
  extern __shared__ __align__(pack_bytes) unsigned char memory[];
  return reinterpret_cast<Real*>(memory);
}

BREGOT_FN void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
}

/// Waits for this thread's copies into shared memory, which are all in flight at once.
BREGOT_FN void await_copies() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

/// Whether the row's packs can each move in one access.
template <class T>
BREGOT_FN bool is_wide(Row<T> row) {
  return row.stride == 1 && reinterpret_cast<std::uintptr_t>(row.data) % pack_bytes == 0;
}

/// The pack at `index`, of which `count` lanes exist. The others are 0.
template <class T, class Int, class Real = std::remove_const_t<T>>
BREGOT_FN Pack<Real> read_pack(Row<T> row, bool wide, Int index, int count) {
  if (wide && count >= pack_width<Real>) {
    return *reinterpret_cast<const Pack<Real>*>(row.data + index);
  }
  return by_lane<Pack<Real>>(
      [&](int k) { return k < count ? row.data[(index + k) * row.stride] : Real(0); });
}

/// A wide row must be in global memory.
template <class Real, class Int>
BREGOT_FN void write_pack(Row<Real> row, bool wide, Int index, int count, Pack<Real> pack) {
  if (wide && count >= pack_width<Real>) {
    // Spelled out, or the compiler splits it to share the stores below.
    uint4 bits;
    memcpy(&bits, &pack, sizeof bits);
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(__cvta_generic_to_global(row.data + index)), "r"(bits.x), "r"(bits.y),
                   "r"(bits.z), "r"(bits.w)
                 : "memory");
    return;
  }
  repeat<pack_width<Real>>([&](int k) {
    if (k < count) row.data[(index + k) * row.stride] = pack[k];
  });
}

// The same for a row's last pack, or any in a row that is not wide. They stay out of line and take
// a bare pointer: inlined, or given a Row, they make nvcc 13 five times slower on the rounds.
template <class Real>
__device__ __noinline__ Pack<Real> read_narrow(Real* start, Index stride, int count) {
  return read_pack(Row<Real>{start, stride}, false, 0, count);
}

template <class Real>
__device__ __noinline__ void write_narrow(Real* start, Index stride, int count, Pack<Real> pack) {
  write_pack(Row<Real>{start, stride}, false, 0, count, pack);
}

/// A copy between global and shared memory, for rows whose packs would waste sectors. It goes lane
/// by lane from a sector's boundary, so that no sector is asked for twice.
template <class Group, class T>
struct StagedCopy {
  Group group;  ///< The threads that copy.
  Row<T> far;
  std::remove_const_t<T>* tile;
  int size;

  BREGOT_FN void gather() const {
    by_sectors(
        [&](int i) { __pipeline_memcpy_async(tile + i, far.data + i * far.stride, sizeof(T)); });
    await_copies();
    group.sync();
  }
  BREGOT_FN void scatter() const {
    by_sectors([&](int i) { far.data[i * far.stride] = tile[i]; });
    group.sync();
  }

  template <class Copy>
  BREGOT_FN void by_sectors(Copy copy) const {
    const int skew = reinterpret_cast<std::uintptr_t>(far.data) % sector_bytes / sizeof(T);
    group.sync();
#pragma unroll 4
    for (int start = -skew; start < size; start += group.size()) {  // The same turns for all lanes.
      const int i = start + group.rank();
      if (i >= 0 && i < size) copy(i);
    }
  }
};

// A record that every thread needs whole is read once for each warp and passed on by shuffles.
// Likewise, neighbouring lanes write its pieces together.

template <class T>
using Pieces = std::array<uint4, sizeof(T) / sizeof(uint4)>;

template <class T>
BREGOT_FN T read_together(const WarpGroup& lanes, const T& from) {
  if constexpr (std::is_arithmetic_v<T>) {
    return lanes.from(0, lanes.rank() == 0 ? from : T{});
  } else {
    Pieces<T> pieces;
    uint4 held{};
    BREGOT_UNROLL
    for (int k = 0; k < pieces.size(); ++k) {
      const int owner = k & (lanes.size() - 1);
      const int own = k + lanes.rank();
      if (owner == 0 && own < pieces.size()) held = reinterpret_cast<const uint4*>(&from)[own];
      pieces[k] = {lanes.from(owner, held.x), lanes.from(owner, held.y), lanes.from(owner, held.z),
                   lanes.from(owner, held.w)};
    }
    T record;
    memcpy(&record, &pieces, sizeof record);
    return record;
  }
}

template <class T>
BREGOT_FN void write_together(const WarpGroup& lanes, T& to, const T& record) {
  Pieces<T> pieces;
  memcpy(&pieces, &record, sizeof record);
  uint4 held{};
  BREGOT_UNROLL
  for (int k = 0; k < pieces.size(); ++k) {
    const int owner = k & (lanes.size() - 1);
    if (owner == lanes.rank()) held = pieces[k];
    const bool ready = owner == lanes.size() - 1 || k == pieces.size() - 1;
    if (ready && lanes.rank() <= owner)
      reinterpret_cast<uint4*>(&to)[k - owner + lanes.rank()] = held;
  }
}

}  // namespace bregot::detail::gpu

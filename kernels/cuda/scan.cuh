// A warp's part in a scan of the maps of kernels/transport/scan.hpp, in a fixed order. CUB's scans
// are launches of their own or need the block's size at compile time, and these run inside a solve.
#pragma once

#include "kernels/cuda/groups.cuh"
#include "kernels/cuda/transport_launch.hpp"

namespace bregot::detail::gpu {

/// What the elements of a scan compose into.
template <class Element>
using MapOf = decltype(std::declval<Element>()(0).after({}));

/// A warp's elements. It goes over them in tiles, of which each lane has `run` in a row, since
/// composing them costs far less within a lane than across lanes.
struct Span {
  int begin;
  int end;
  int run;

  /// An odd run avoids bank conflicts. A long span has short runs, whose accesses stay nearly
  /// coalesced, but less short if its maps are dear to compose.
  template <class Map>
  static BREGOT_FN Span of_warp(int count, int warp, int threads) {
    constexpr int short_run = sizeof(Map) > 64 ? 7 : 3;
    const int each = (count + threads - 1) / threads;
    const int run = each <= longest_run ? each | 1 : short_run;
    const int length = (each <= longest_run ? run : each) * warp_size;
    return {warp * length, ::min((warp + 1) * length, count), run};
  }

  BREGOT_FN int tile_size() const { return run * warp_size; }
  BREGOT_FN int run_begin(int tile) const { return tile + threadIdx.x % warp_size * run; }
  BREGOT_FN int run_end(int tile) const { return ::min(run_begin(tile) + run, end); }
};

BREGOT_FN bool is_first_lane() { return threadIdx.x % warp_size == 0; }
BREGOT_FN bool is_last_lane() { return threadIdx.x % warp_size == warp_size - 1; }

/// `x` of the lane `source`, for any struct of doubles.
template <class T>
BREGOT_FN T from_lane(const T& x, int source) {
  std::array<double, sizeof(T) / sizeof(double)> parts;
  memcpy(&parts, &x, sizeof x);
  BREGOT_UNROLL
  for (double& part : parts) part = __shfl_sync(~0U, part, source);
  T result;
  memcpy(&result, &parts, sizeof result);
  return result;
}

/// Follows each lane's `map` by its run of the tile, and puts it after those of the lanes below.
template <class Map, class Element>
BREGOT_FN Map scan_tile(const Span span, int tile, Map map, const Element element) {
#pragma unroll 1
  for (int k = span.run_begin(tile); k < span.run_end(tile); ++k) map = element(k).after(map);
  const int lane = threadIdx.x % warp_size;
#pragma unroll 1
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const Map below = from_lane(map, ::max(lane - distance, 0));
    if (lane >= distance) map = map.after(below);
  }
  return map;
}

/// The span's maps in one, for the last lane.
template <class Element>
BREGOT_FN auto compose(const Span span, const Element element) {
  using Map = MapOf<Element>;
  Map all;
#pragma unroll 1
  for (int tile = span.begin; tile < span.end; tile += span.tile_size()) {
    if (tile > span.begin) all = from_lane(all, warp_size - 1);
    all = scan_tile(span, tile, is_first_lane() ? all : Map{}, element);
  }
  return all;
}

/// Takes `state` through the span, calls `emit(k, before, after)` for each element, and returns it.
template <class State, class Element, class Emit>
BREGOT_FN State walk(const Span span, State state, const Element element, const Emit emit) {
#pragma unroll 1
  for (int tile = span.begin; tile < span.end; tile += span.tile_size()) {
    const State reached = scan_tile(span, tile, MapOf<Element>{}, element)(state);
    State own = from_lane(reached, (threadIdx.x - 1) % warp_size);
    if (is_first_lane()) own = state;
#pragma unroll 1
    for (int k = span.run_begin(tile); k < span.run_end(tile); ++k) {
      const State next = element(k)(own);
      emit(k, own, next);
      own = next;
    }
    state = from_lane(reached, warp_size - 1);
  }
  return state;
}

/// Takes `state` through a few stored maps.
template <class Map, class State>
BREGOT_FN State apply(const Map* maps, int begin, int end, State state) {
#pragma unroll 1
  for (int k = begin; k < end; ++k) state = maps[k](state);
  return state;
}

/// The states before the map at `place` and after all `count` of them.
template <class Map>
BREGOT_FN auto states_at(const Map* maps, int count, int place) {
  const Span span{0, count, (count + warp_size - 1) / warp_size};
  const auto reached = scan_tile(span, 0, Map{}, [=](int k) { return maps[k]; })(Map::start());
  const int lane = place / span.run;
  const auto before = lane == 0 ? Map::start() : from_lane(reached, lane - 1);
  return std::array{apply(maps, lane * span.run, place, before), from_lane(reached, warp_size - 1)};
}

/// Room for a map for each warp of a block.
template <class Map>
BREGOT_FN Map* warp_maps() {
  static_assert(sizeof(Map) <= sizeof(MapRoom));
  __shared__ double room[transport_threads / warp_size * sizeof(Map) / sizeof(double)];
  return reinterpret_cast<Map*>(room);
}

/// From the last lane.
template <class Map>
BREGOT_FN void put_warp_map(const Map& map) {
  if (is_last_lane()) warp_maps<Map>()[threadIdx.x / warp_size] = map;
}

}  // namespace bregot::detail::gpu

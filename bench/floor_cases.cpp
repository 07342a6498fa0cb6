// What the CPU can do at best, on the widest instruction set: the floors of the other cases.

#include "floor_cases.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/floor_cases.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> tag;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr std::size_t width = hn::MaxLanes(tag);

template <std::size_t Count>
HWY_INLINE float total(const std::array<Vector, Count>& sums) {
  Vector all = hn::Zero(tag);
#pragma GCC unroll 16
  for (const Vector& sum : sums) all = hn::Add(all, sum);
  return hn::GetLane(hn::SumOfLanes(tag, all));
}

/// Sums the values in several streams at once, since one leaves memory idle.
float read(const float* values, std::size_t count) {
  constexpr std::size_t streams = 4;
  const std::size_t length = count / streams;
  std::array<Vector, streams> sums{};
  for (std::size_t i = 0; i + width <= length; i += width) {
#pragma GCC unroll 16
    for (std::size_t k = 0; k < streams; ++k) {
      sums[k] = hn::Add(sums[k], hn::LoadU(tag, values + k * length + i));
    }
  }
  return total(sums);
}

/// `count` operations on single lanes. Some processors add and multiply on different units, so half
/// are additions and half multiply-adds, in enough chains to hide their latencies.
float compute(const float* values, std::size_t count) {
  constexpr std::size_t chains = 7;
  const Vector step = hn::LoadU(tag, values);
  std::array<Vector, 2 * chains> sums;
#pragma GCC unroll 16
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = hn::LoadU(tag, values + k);
  for (std::size_t done = 0; done < count; done += sums.size() * width) {
#pragma GCC unroll 16
    for (std::size_t k = 0; k < chains; ++k) {
      sums[k] = hn::MulAdd(step, step, sums[k]);
      sums[chains + k] = hn::Add(step, sums[chains + k]);
    }
  }
  return total(sums);
}

}  // namespace bench::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {

HWY_EXPORT(read);
HWY_EXPORT(compute);

template <class Real>
Case make_floor_case(const bregot::Context& context, const Words& words) {
  const std::string& kind = words[3];
  expect(words.size() == 6 && words[1] != "cuda", "the floor");
  const auto sizes = sizes_of(words[5], 2);
  const bregot::Index items = sizes[0] * sizes[1];
  // A double takes the bytes, and the lanes, of two floats.
  const auto count = static_cast<std::size_t>(items) * sizeof(Real) / sizeof(float);
  const auto filled = [&](std::size_t size) {
    return std::make_shared<bregot::Array<float>>(context, std::vector<float>(size, 1));
  };
  const auto data = [](const auto& array) { return bregot::View<float>(*array).data(); };
  const auto threads = static_cast<int>(sizes_of(words[4], 1)[0]);
  expect(threads == 1 || kind == "compute", "the threads");

  if (kind == "read") {
    return {[=, from = filled(count)] {
              benchmark::DoNotOptimize(HWY_DYNAMIC_DISPATCH(read)(data(from), count));
            },
            items};
  }
  if (kind == "copy") {
    return {[=, from = filled(count), to = filled(count)] {
              std::memcpy(data(to), data(from), count * sizeof(float));
            },
            items};
  }
  expect(kind == "compute", "the floor " + kind);
  const auto share = [=, from = filled(64)] {
    benchmark::DoNotOptimize(HWY_DYNAMIC_DISPATCH(compute)(data(from), count / threads));
  };
  return {[=] {
            std::vector<std::jthread> others;
            for (int k = 1; k < threads; ++k) others.emplace_back(share);
            share();
          },
          items};
}

template Case make_floor_case<float>(const bregot::Context&, const Words&);
template Case make_floor_case<double>(const bregot::Context&, const Words&);

}  // namespace bench
#endif

// The macros, packs and team of the instruction set that Highway is compiling. No guard: a source
// file includes it after hwy/foreach_target.h.

#include <hwy/highway.h>

#include <bit>
#include <concepts>
#include <numbers>

#include "kernels/cpu/dispatch.hpp"

#define BREGOT_TARGET HWY_NAMESPACE
#define BREGOT_FN HWY_ATTR inline
#define BREGOT_HOT HWY_ATTR inline __attribute__((always_inline))
#define BREGOT_APART HWY_ATTR inline
#define BREGOT_LAMBDA __attribute__((always_inline))
#define BREGOT_PASS HWY_ATTR inline __attribute__((flatten))  // A loop with its body inlined.
#define BREGOT_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/active_set.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/cpu/wide.hpp"

HWY_AFTER_NAMESPACE();

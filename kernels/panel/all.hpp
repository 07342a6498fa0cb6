// The forecasting rules and the panels that combine rules, written once for every back end. As in
// kernels/math, these headers have no guards.
//
// The includer first provides job.hpp and kernels/math/all.hpp. The team keeps its columns in
// memory, and has `sync` and `aside`.

// clang-format off: each file builds on those above it.
#include "kernels/panel/field.hpp"
#include "kernels/panel/weigh.hpp"
#include "kernels/panel/teach.hpp"
#include "kernels/panel/blend.hpp"
#include "kernels/panel/quantiles.hpp"
#include "kernels/panel/review.hpp"
#include "kernels/panel/rounds.hpp"
// clang-format on

// The forecasting rules and the panels that combine rules, written once for every back end. As in
// kernels/rounds, these headers have no guards.
//
// The includer first provides job.hpp and kernels/rounds/all.hpp. The team keeps its columns in
// memory, and has `sync` and `aside`.

// clang-format off: each file builds on those above it.
#include "kernels/rules/field.hpp"
#include "kernels/rules/weights.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/blend.hpp"
#include "kernels/rules/quantiles.hpp"
#include "kernels/rules/observe.hpp"
#include "kernels/rules/rounds.hpp"
// clang-format on

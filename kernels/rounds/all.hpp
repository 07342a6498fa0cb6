// The mathematics, written once for every back end. These headers have no guards: the CPU includes
// them again inside each instruction set's namespace.
//
// The includer first provides prelude.hpp, the macros BREGOT_TARGET (a namespace's name), BREGOT_FN
// and BREGOT_HOT (qualifiers; the second forces inlining, as BREGOT_LAMBDA does for a lambda),
// BREGOT_APART (which keeps a function out of line) and BREGOT_UNROLL, and `Pack<Real>`, a few
// values with arithmetic, comparisons, select, any, first, min, max, abs, fma, sqrt, exp, log and
// power1p.
//
// A *team* owns one row. Its members all run the same code and get the same result from every
// reduction, so they take the same branches. docs/architecture.md lists what a team offers.

// clang-format off: each file builds on those above it.
#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/solve.hpp"
#include "kernels/simplex/normalise.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/price.hpp"
#include "kernels/rounds/budget.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/gap.hpp"
#include "kernels/rounds/learn.hpp"
#include "kernels/rounds/rounds.hpp"
// clang-format on

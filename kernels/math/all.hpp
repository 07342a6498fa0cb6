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
#include "kernels/math/elementary.hpp"
#include "kernels/math/search.hpp"
#include "kernels/math/generators.hpp"
#include "kernels/math/solve.hpp"
#include "kernels/math/normalise.hpp"
#include "kernels/math/losses.hpp"
#include "kernels/math/state.hpp"
#include "kernels/math/price.hpp"
#include "kernels/math/budget.hpp"
#include "kernels/math/play.hpp"
#include "kernels/math/observe.hpp"
#include "kernels/math/extras.hpp"
#include "kernels/math/gap.hpp"
#include "kernels/math/learn.hpp"
#include "kernels/math/rounds.hpp"
// clang-format on

// The mathematics of learner sets, written once for every back end. As in kernels/rounds, these
// headers have no guards.
//
// The includer first provides job.hpp, what kernels/rounds/all.hpp asks for and, in the namespace
// `sets`: `load` and `store` of an aligned pack, `load_first` of the lanes that exist, `gather`,
// `lane_sum`, and the atomic `keep_least`.

// clang-format off: each file builds on those above it.
#include "kernels/common/elementary.hpp"
#include "kernels/common/laws.hpp"
#include "kernels/learners/parameters.hpp"
#include "kernels/learners/forecasts.hpp"
#include "kernels/learners/statuses.hpp"
#include "kernels/learners/sums.hpp"
#include "kernels/learners/quantiles.hpp"
#include "kernels/learners/items.hpp"
// clang-format on

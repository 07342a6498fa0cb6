// Online variational inference, written once for every back end. As in kernels/rounds, these
// headers have no guards.
//
// The includer first provides job.hpp, what kernels/rounds/all.hpp asks for and, in the namespace
// `vi`, `fetch`, which reads a pack of a caller's row. A *team* owns one problem;
// docs/architecture.md lists what it offers.

// clang-format off: each file builds on those above it.
#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/common/laws.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/expectation.hpp"
#include "kernels/variational/moments.hpp"
#include "kernels/variational/updates.hpp"
#include "kernels/variational/covariance.hpp"
#include "kernels/variational/sparse.hpp"
#include "kernels/variational/score.hpp"
#include "kernels/variational/linear.hpp"
#include "kernels/variational/sampling.hpp"
#include "kernels/variational/tasks.hpp"
// clang-format on

// Optimal transport, written once for every back end. Like kernels/rounds/all.hpp, these headers
// have no guards and need the includer's macros and `Pack`; they also need a `Gang`.
// docs/architecture.md lists what a team offers.

// clang-format off: each file builds on those above it.
#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/simplex/price.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/line.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/softmin.hpp"
#include "kernels/transport/sweep.hpp"
#include "kernels/transport/exchange.hpp"
#include "kernels/transport/anderson.hpp"
#include "kernels/transport/sinkhorn.hpp"
#include "kernels/transport/certificate.hpp"
#include "kernels/transport/tableau.hpp"
#include "kernels/transport/newton.hpp"
#include "kernels/transport/riccati.hpp"
#include "kernels/transport/interior.hpp"
#include "kernels/transport/step.hpp"
#include "kernels/transport/budget.hpp"
#include "kernels/transport/rules.hpp"
#include "kernels/transport/tasks.hpp"
// clang-format on

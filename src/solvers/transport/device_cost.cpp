#include "src/solvers/transport/device_cost.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "src/core/access.hpp"
#include "src/core/require.hpp"

namespace bregot::detail {
namespace {

/// Beyond this many pairs, the kernel of points is computed whenever it is needed.
constexpr Index most_stored_pairs = Index{1} << 26;
/// The library inverts K by its own choice only up to this size.
constexpr Index most_inverted = 2048;

template <class Values>
Buffer<std::byte> copy_to(Backend& backend, const Values& values) {
  return {backend, std::as_bytes(std::span(values))};
}

}  // namespace

template <class T>
T* DeviceCost::keep(Buffer<std::byte> buffer) {
  return reinterpret_cast<T*>(buffers_.emplace_back(std::move(buffer)).data());
}

/// For the model's own arrays, which the CPU reads where they lie.
template <class Values>
const typename Values::value_type* DeviceCost::share(const Values& values) {
  using T = typename Values::value_type;
  if (values.empty()) return nullptr;
  return backend_->device() == Device::cpu ? values.data() : keep<T>(copy_to(*backend_, values));
}

DeviceCost::DeviceCost(Backend& backend, const Cost& cost, std::optional<double> alpha, bool single)
    : backend_(&backend), model_(Access::model(cost)) {
  const CostModel& model = *model_;
  plan_.alpha = alpha.value_or(cost.default_alpha());
  require(plan_.alpha > 0 && std::isfinite(plan_.alpha),
          "alpha must be positive and finite, not {}", plan_.alpha);
  require(plan_.alpha > 1e-150 && plan_.alpha < 1e150,
          "alpha must lie between 1e-150 and 1e150, not {}", plan_.alpha);
  require(
      magnitude() <= 1e12,
      "alpha = {} is lost in the rounding of costs as large as {}; it must be at least 1e-12 of "
      "them, and a forbidden move costs +inf",
      plan_.alpha, magnitude() * plan_.alpha);

  const auto side = [&](const CostModel::Points& points) {
    return Side{points.count, model.places(points), share(points.ranks), share(points.order),
                share(points.coordinates)};
  };
  plan_.kind = model.kind;
  plan_.targets = side(model.targets);
  plan_.sources = side(model.sources);
  plan_.pitch = model.pitch();
  plan_.row_pitch = model.row_pitch();
  plan_.range = cost.range();
  plan_.largest = model.largest;
  plan_.forbids = model.forbids;
  plan_.symmetric = model.symmetric;
  if (const auto& entries = model.entries) {
    plan_.entries = &entries->backend() == &backend ? entries->data() : share(entries->on_host());
  }
  plan_.dimensions = model.dimensions;
  plan_.single = single && model.kind != CostKind::line;
  log_sums_ = Buffer<double>::zeros(backend, plan_.pitch);
  plan_.log_sums = log_sums_.data();

  const auto zeros = [&](Index bytes) { return Buffer<std::byte>::zeros(backend, bytes); };
  if (model.kind == CostKind::line) {
    plan_line();
  } else if (model.kind == CostKind::matrix ||
             plan_.targets.places * plan_.sources.places <= most_stored_pairs) {
    plan_.kernel = {keep<void>(zeros(plan_.sources.places * plan_.row_pitch * (single ? 4 : 8))),
                    keep<double>(zeros(8 * plan_.pitch)), keep<double>(zeros(8 * plan_.pitch))};
    prepare();
  }
}

/// Stores the kernel, if there is room for one, and finds log Z.
void DeviceCost::prepare() const {
  const TransportJob job{.task = Task::prepare, .problems = 1, .cost = plan_};
  backend_->prepare(job)->run(job);
}

std::vector<double> DeviceCost::log_sums() const {
  if (plan_.kernel.rows == nullptr) prepare();
  return log_sums_.read();
}

void DeviceCost::plan_line() {
  const std::vector<double>& places = model_->targets.coordinates;
  const auto size = static_cast<std::size_t>(model_->shared_places);
  plan_.sources.points = plan_.targets.points;
  plan_.slope = model_->slope;
  plan_.tilt = model_->tilt;
  std::vector<double> steps(places.size());
  for (std::size_t k = 1; k < size; ++k) steps[k] = plan_.slope * (places[k] - places[k - 1]);
  plan_.steps = keep<double>(copy_to(*backend_, steps));
  if (plan_.slope * places[size - 1] / plan_.alpha > 600) return;
  for (double& step : steps) step = std::exp(-step / plan_.alpha);
  plan_.decays = keep<double>(copy_to(*backend_, steps));
}

/// The size of the exponents.
double DeviceCost::magnitude() const {
  const bool line = model_->kind == CostKind::line;
  const double span = line ? std::ranges::max(model_->targets.coordinates) : 0;
  return std::max({std::fabs(model_->least), std::fabs(model_->largest), span}) / plan_.alpha;
}

double DeviceCost::tolerance(std::optional<double> wanted, double usual) const {
  require(!wanted || (*wanted > 0 && std::isfinite(*wanted)),
          "the tolerance must be positive and finite, not {}", wanted.value_or(0));
  return wanted.value_or(std::max(usual, 8 * std::numeric_limits<double>::epsilon() * magnitude()));
}

TransportJob DeviceCost::step_job(const StepSolver& solver, double usual_tolerance) {
  const CostModel& model = *model_;
  require(solver.max_iterations >= 1, "max_iterations must be at least 1, not {}",
          solver.max_iterations);
  require(solver.method != StepMethod::interior_point || model.kind == CostKind::line,
          "the interior point method needs the absolute, increase or signed cost, not {}",
          model.name);
  const double bound = tolerance(solver.tolerance, usual_tolerance);
  if (solver.method == StepMethod::closed_form) {
    require(model.targets.count == model.sources.count &&
                model.places(model.targets) == model.targets.count,
            "the closed form inverts K, so the cost's targets must be its sources");
    require(model.targets.count <= 16384,
            "the closed form inverts K, so it takes at most 16384 learners, not {}",
            model.targets.count);
    invert();
  } else if (solver.method == StepMethod::automatic && is_dominant()) {
    try {
      invert();
    } catch (const BackendError&) {
      plan_.inverse = nullptr;  // The other methods need no LAPACK or cuSOLVER.
    }
  }
  return {.cost = plan_,
          .tolerance = bound,
          .default_tolerance = !solver.tolerance,
          .max_iterations = solver.max_iterations,
          .method = solver.method};
}

/// Whether most of each column of K is on the diagonal. Only then is the closed form often right.
bool DeviceCost::is_dominant() const {
  const Index size = model_->targets.count;
  if (model_->kind != CostKind::matrix || !model_->one_set || size > most_inverted) return false;
  for (Index j = 0; j < size; ++j) {
    double sum = 0;
    for (Index i = 0; i < size; ++i)
      sum += std::exp((model_->at(j, j) - model_->at(i, j)) / plan_.alpha);
    if (!(sum < 2)) return false;
  }
  return true;
}

/// Scaling a column of K changes no step, so each is scaled to a maximum of 1.
void DeviceCost::invert() {
  const Index size = model_->targets.count;
  const Index pitch = plan_.row_pitch;
  std::vector<double> values(static_cast<std::size_t>(size * pitch));
  for (Index j = 0; j < size; ++j) {
    const std::span column(values.data() + model_->sources.place(j) * pitch,
                           static_cast<std::size_t>(size));
    for (Index i = 0; i < size; ++i) column[model_->targets.place(i)] = model_->at(i, j);
    const double least = std::ranges::min(column);
    for (double& entry : column) entry = std::exp((least - entry) / plan_.alpha);
  }
  const Buffer<double> factors(*backend_, values);
  std::ranges::fill(values, 0);
  for (Index j = 0; j < size; ++j) values[static_cast<std::size_t>(j * pitch + j)] = 1;
  auto* inverse = keep<double>(copy_to(*backend_, values));
  if (backend_->solve({factors.data(), inverse, static_cast<int>(size), static_cast<int>(pitch)})) {
    plan_.inverse = inverse;
  }
}

}  // namespace bregot::detail

#include <algorithm>
#include <cmath>
#include <optional>

#include "bregot/layers.hpp"
#include "kernels/layers/sinkhorn_job.hpp"
#include "src/solvers/layers/resident.hpp"
#include "src/solvers/transport/sinkhorn_job.hpp"
#include "src/solvers/transport/solver.hpp"

namespace bregot {

using namespace detail;

namespace {

constexpr std::array<std::string_view, 2> side_names{"target", "source"};

/// One call's job and workspace, with the marginals and the points read in.
template <class Real>
class CouplingCall {
  using Job = SinkhornLayerJob<Real>;
  using enum SinkhornLayerTask;

 public:
  /// `per_problem` is the layout of the values, or of their cotangents.
  CouplingCall(const Context& context, const SinkhornLayerOptions& options,
               const SinkhornArrays<const Real>& inputs, const Layout& per_problem)
      : context_(&context), options_(&options), backend_(Access::backend(context).get()) {
    require(per_problem.rank() == 1, "the values and their cotangents must have one axis");
    batch_ = per_problem.extent(0);
    job.terms = options.debiased ? 3 : 1;
    job.alpha = options.alpha;
    require(job.alpha > 0 && std::isfinite(job.alpha), "alpha must be positive and finite, not {}",
            job.alpha);
    require_iterations(options.max_iterations);
    measure(inputs);
    bind(inputs, job.table, job.points, job.marginals, "");

    job.pitch = pitch_for(std::max(job.sizes[0], job.sizes[1]));
    columns_ = Buffer<double>::zeros(*backend_, batch_ * job.columns_each() * job.pitch);
    coordinates_ = Buffer<double>::zeros(*backend_, costs_ * 2 * job.dimensions * job.pitch);
    job.columns = columns_.data();
    job.coordinates = coordinates_.data();
    job.problems = std::max<Index>(batch_ * job.pitch, 2);
    runner_ = backend_->prepare(job);
  }

  Job job;

  template <class T>
  [[nodiscard]] Table<T> potentials(const View<T>& saved) const {
    require(saved.given(), "saved: it is missing");
    return resident(*backend_, saved, {{problem_axis, round_axis, learner_axis}},
                    {2 * Index{job.terms}, batch_, job.sizes[0] + job.sizes[1]}, "saved",
                    {"parts", "batch", "targets + sources"});
  }
  template <class T>
  [[nodiscard]] Table<T> scalars(const View<T>& view, std::string_view name) const {
    return resident(*backend_, view, {{problem_axis}}, {1, batch_, 1}, name, usual_axes);
  }

  void forward() {
    read_inputs();
    solve();
    run(take_potentials, 2 * batch_);
    if (job.transport_costs) run(row_costs, batch_ * job.sizes[0]);
    run(conclude, batch_);
  }

  void backward(const SinkhornArrays<Real>& gradients) {
    require(job.dimensions > 0
                ? !gradients.cost.given()
                : !gradients.target_points.given() && !gradients.source_points.given(),
            "a gradient is wanted for a table or points that were not given");
    bind(gradients, job.table_gradient, job.point_gradients, job.marginal_gradients,
         "the gradient in ");
    read_inputs();
    run(take_potentials, 2 * batch_);
    if (job.table_gradient)
      run(table_gradient, costs_ * ((job.sizes[0] + gradient_rows - 1) / gradient_rows));
    for (job.side = 0; job.side < 2; ++job.side) {
      if (job.point_gradients[job.side]) run(point_gradient, costs_ * job.sizes[job.side]);
    }
  }

 private:
  template <class T>
  [[nodiscard]] Table<T> rows(const View<T>& view, Index length, std::string_view name) const {
    return resident(*backend_, view, {{learner_axis}, {problem_axis, learner_axis}},
                    {1, batch_, length}, name, {"", "batch", "length"});
  }

  void measure(const SinkhornArrays<const Real>& inputs) {
    const bool table = inputs.cost.given();
    require(inputs.target_points.given() != table && inputs.source_points.given() != table,
            "give either a table of costs, or the points of both the targets and the sources");
    const Layout& first = (table ? inputs.cost : inputs.target_points).layout();
    const Layout& second = (table ? inputs.cost : inputs.source_points).layout();
    require(first.rank() >= 2 && second.rank() >= 2, "a table or a cloud has two or three axes");
    const auto costs_in = [](const Layout& layout) {
      return layout.rank() == 3 ? layout.extent(0) : 1;
    };
    costs_ = costs_in(first) == 1 ? costs_in(second) : costs_in(first);
    require(costs_ > 0 ? batch_ % costs_ == 0 : batch_ == 0,
            "{} problems cannot be shared out among {} costs", batch_, costs_);
    job.fan = costs_ > 0 ? batch_ / costs_ : 1;
    job.sizes = {first.extent(first.rank() - 2), second.extent(second.rank() - (table ? 1 : 2))};
    job.dimensions = table ? 0 : first.extent(first.rank() - 1);
    require(job.sizes[0] > 0 && job.sizes[1] > 0 && (table || job.dimensions > 0),
            "there must be at least one target, one source and, for points, one dimension");
    require(!table || !options_->debiased || job.sizes[0] == job.sizes[1],
            "the divergence needs a square table of one set of points against itself, or the two "
            "clouds' points");
    require_sizes(std::max<Index>(batch_, 1), job.sizes[0] + job.sizes[1], "batch");
  }

  template <class T>
  void bind(const SinkhornArrays<T>& arrays, Table<T>& table, std::array<Table<T>, 2>& points,
            std::array<Table<T>, 2>& marginals, std::string_view prefix) const {
    const auto matrices = [&](const View<T>& view, Index length, Index width, std::string_view name,
                              const AxisNames& words) {
      return resident(*backend_, view,
                      {{round_axis, learner_axis}, {problem_axis, round_axis, learner_axis}},
                      {length, costs_, width}, fmt::format("{}{}", prefix, name), words);
    };
    const auto [targets, sources] = job.sizes;
    table = matrices(arrays.cost, targets, sources, "cost", {"targets", "costs", "sources"});
    points = {matrices(arrays.target_points, targets, job.dimensions, "target_points",
                       {"targets", "costs", "dimensions"}),
              matrices(arrays.source_points, sources, job.dimensions, "source_points",
                       {"sources", "costs", "dimensions"})};
    marginals = {rows(arrays.target, targets, fmt::format("{}target", prefix)),
                 rows(arrays.source, sources, fmt::format("{}source", prefix))};
  }

  void run(SinkhornLayerTask task, Index items) {
    job.task = task;
    job.problems = items;
    if (items > 0) runner_->run(job);
  }

  void read_inputs() {
    run(read_weights, 2 * batch_);
    run(read_points, 2 * costs_ * job.dimensions);
  }

  /// Leaves the potentials of every term in their columns.
  void solve() {
    const std::vector<double> clouds = coordinates_.read();  // A cost is made from the host's.
    const bool one_cost = job.table.problem_stride == 0 && job.points[0].problem_stride == 0 &&
                          job.points[1].problem_stride == 0;
    const SinkhornOptions options{.alpha = job.alpha,
                                  .batch = one_cost ? batch_ : job.fan,
                                  .tolerance = options_->tolerance,
                                  .max_iterations = options_->max_iterations,
                                  .on_bad_data = OnBadData::record};
    const auto describe = [&](const DeviceCost& cost) {
      TransportJob solve = sinkhorn_job<Real>(cost, options);
      solve.mass_tolerance = HUGE_VAL;  // Each marginal is scaled to sum 1.
      return solve;
    };
    for (Index first = 0; first < batch_; first += options.batch) {
      const Index cost = first / job.fan;
      std::optional<TransportSolver> solver;
      for (int term = 0; term < job.terms; ++term) {
        if (!solver || !job.table) {
          solver.reset();
          solver.emplace(*context_, job.table ? table_cost(cost) : cloud_cost(clouds, cost, term),
                         options, std::is_same_v<Real, float>, describe);
        }
        solve_term(*solver, first, options.batch, term);
      }
    }
  }

  void solve_term(TransportSolver& solver, Index first, Index count, int term) const {
    const auto columns = [&](int which, int potential) {
      return View<double>(job.column(first, which),
                          Layout::strided({count, job.sizes[Job::side_of(potential)]},
                                          {job.columns_each() * job.pitch, 1}),
                          backend_->device());
    };
    const auto weights = [&](int potential) {
      return columns(Job::weights + Job::side_of(potential), potential);
    };
    solver.run<double>({.task = Task::sinkhorn,
                        .on_targets = {weights(2 * term)},
                        .on_sources = {weights(2 * term + 1)},
                        .to_targets = {columns(Job::potentials + 2 * term, 2 * term)},
                        .to_sources = {columns(Job::potentials + 2 * term + 1, 2 * term + 1)}});
    std::vector<Status> statuses = solver.status_log().statuses();
    for (Status& status : statuses) {
      status.problem += first;
      status.round = 0;
    }
    if (!statuses.empty()) throw DataError(std::move(statuses));
  }

  [[nodiscard]] Cost table_cost(Index index) const {
    const Layout layout = Layout::strided({job.sizes[0], job.sizes[1]},
                                          {job.table.round_stride, job.table.learner_stride});
    Cost cost = matrix_cost(
        *context_, View<const Real>(job.table.row(0, index).data, layout, backend_->device()));
    require(!options_->debiased || Access::model(cost)->is_self_cost(),
            "this table looks like the costs between two sets of points, and the divergence also "
            "needs those within each set. Give the two clouds' points in its place");
    return cost;
  }

  [[nodiscard]] Cost cloud_cost(const std::vector<double>& clouds, Index index, int term) const {
    const auto cloud = [&](int side) {
      const double* points = clouds.data() + (job.cloud(index, side) - job.coordinates);
      const double* end = points + job.dimensions * job.pitch;
      const double* bad = std::find_if_not(points, end, [](double x) { return std::isfinite(x); });
      if (bad != end) {
        refuse("{} point {} of cloud {} (counting from 0) has a coordinate of {}", side_names[side],
               (bad - points) % job.pitch, index, *bad);
      }
      return View<const double>(points,
                                Layout::strided({job.sizes[side], job.dimensions}, {1, job.pitch}));
    };
    return term == 0 ? squared_cost(cloud(0), cloud(1)) : squared_cost(cloud(term - 1));
  }

  const Context* context_;
  const SinkhornLayerOptions* options_;
  Backend* backend_;
  Index batch_ = 0;
  Index costs_ = 0;
  Buffer<double> columns_;
  Buffer<double> coordinates_;
  std::unique_ptr<Runner<Job>> runner_;
};

}  // namespace

template <Precision Real>
void SinkhornLayer<Real>::forward(const SinkhornArrays<const Real>& inputs, View<Real> values,
                                  View<Real> saved, View<Real> transport_costs) const {
  CouplingCall<Real> call(context_, options_, inputs, values.layout());
  call.job.values = call.scalars(values, "values");
  call.job.to_save = call.potentials(saved);
  call.job.transport_costs = call.scalars(transport_costs, "transport_costs");
  call.forward();
}

template <Precision Real>
void SinkhornLayer<Real>::backward(const SinkhornArrays<const Real>& inputs, View<const Real> saved,
                                   View<const Real> cotangents,
                                   const SinkhornArrays<Real>& gradients) const {
  CouplingCall<Real> call(context_, options_, inputs, cotangents.layout());
  call.job.cotangents = call.scalars(cotangents, "cotangents");
  call.job.saved = call.potentials(saved);
  call.backward(gradients);
}

template class SinkhornLayer<float>;
template class SinkhornLayer<double>;

}  // namespace bregot

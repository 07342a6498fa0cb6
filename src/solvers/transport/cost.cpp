// The public costs: checking the caller's data, and laying it out.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/transport/cost_table.hpp"
#include "src/core/access.hpp"
#include "src/core/memory.hpp"
#include "src/core/operand.hpp"
#include "src/core/require.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot {

using namespace detail;

namespace {

void require_shape(const Layout& layout, int least_rank, int most_rank, std::string_view name) {
  require(layout.rank() >= least_rank && layout.rank() <= most_rank,
          "{}: the view has {} axes, but needs {}{}", name, layout.rank(), least_rank,
          most_rank > least_rank ? " or 2" : "");
  require(layout.size() > 0, "{}: the view is empty", name);
}

/// A host view of one or two axes.
struct Grid {
  Grid(const View<const double>& view, int most_rank, std::string_view name)
      : data(view.data()), layout(view.layout()) {
    require_shape(layout, 1, most_rank, name);
    require(view.device() == Device::cpu, "{}: a cost is made from host memory", name);
    require(data != nullptr, "{}: the pointer is null", name);
  }

  [[nodiscard]] Index rows() const { return layout.extent(0); }
  [[nodiscard]] Index columns() const { return layout.extent(1); }
  double operator()(Index row, Index column) const {
    return data[row * layout.stride(0) + column * layout.stride(1)];
  }

  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> all(static_cast<std::size_t>(layout.size()));
    for (Index k = 0; k < layout.size(); ++k) all[k] = (*this)(k / columns(), k % columns());
    return all;
  }

  const double* data;
  Layout layout;
};

void require_count(Index count) {
  require(count <= Index{1} << 29, "a cost has at most 2^29 targets or sources");
}

/// For the numbers, and as many again for a solver's kernel.
void require_room(Index rows, Index columns, std::string_view advice) {
  require_host_memory(16 * static_cast<double>(rows) * static_cast<double>(pitch_for(columns)),
                      fmt::format("a cost with {} by {} numbers{}", columns, rows, advice));
  require_count(std::max(rows, columns));
}

Cost finish(CostModel model) {
  require(std::isfinite(model.largest - model.least), "the range of the {} cost overflows",
          model.name);
  return Access::cost(std::make_shared<const CostModel>(std::move(model)));
}

/// Adds what a source's costs say to the model, unless they are bad.
void take_source(CostModel& model, Index source, const SourceSummary& summary) {
  for (Index i = 0; i < model.targets.count && summary.least == -HUGE_VAL; ++i) {
    require(model.at(i, source) > -HUGE_VAL,
            "the cost from source {} to target {} (counting from 0) is {}; it must be finite, or "
            "+inf for a forbidden move",
            source, i, model.at(i, source));
  }
  require(summary.least < HUGE_VAL, "every move from source {} (counting from 0) is forbidden",
          source);
  model.least = std::min(model.least, summary.least);
  model.largest = std::max(model.largest, summary.largest);
  model.largest_stay = std::max(model.largest_stay, std::fabs(summary.stay));
  model.forbids = model.forbids || summary.forbids;
  model.symmetric = model.symmetric && summary.symmetric;
}

template <class T>
Cost from_matrix(const Context& context, const View<const T>& view) {
  require_shape(view.layout(), 2, 2, "costs");
  const Index targets = view.layout().extent(0);
  const Index sources = view.layout().extent(1);
  const bool on_host = view.device() == Device::cpu;
  require(on_host || context.device() == view.device(),
          "costs: a cost is made from host memory, unless it is given the device's context");
  if (on_host) require_room(sources, targets, " (a cost on criteria stores no matrix)");
  require_count(std::max(targets, sources));
  const std::shared_ptr<Backend> backend = Access::backend(on_host ? Context::cpu({1}) : context);
  const Operand costs(*backend, view, {{problem_axis, learner_axis}}, {1, targets, sources},
                      "costs");

  CostModel model;
  model.name = "matrix";
  model.targets.count = targets;
  model.sources.count = sources;
  model.one_set = model.symmetric = targets == sources;
  model.least = HUGE_VAL;
  model.largest = -HUGE_VAL;
  model.entries = std::make_shared<CostEntries>(backend, sources * model.row_pitch());
  const Buffer<SourceSummary> summaries(*backend, sources);
  CostTable table{{}, targets, sources, model.row_pitch(), model.entries->data(), summaries.data()};
  table.costs.as<T>() = costs.table();
  backend->copy_costs(table);
  Index source = 0;
  for (const SourceSummary& summary : summaries.read()) take_source(model, source++, summary);
  return finish(std::move(model));
}

Grid criteria_of(const View<const double>& view, int most_rank, std::string_view name) {
  const Grid grid(view, most_rank, name);
  require_room(grid.columns(), grid.rows(), "");
  for (Index i = 0; i < grid.rows(); ++i) {
    for (Index k = 0; k < grid.columns(); ++k) {
      require(std::isfinite(grid(i, k)),
              "{}: the criterion of learner {} (counting from 0) is {}; it must be finite", name, i,
              grid(i, k));
    }
  }
  return grid;
}

std::pair<double, double> extent_of(const Grid& grid, Index column) {
  std::pair extent{HUGE_VAL, -HUGE_VAL};
  for (Index i = 0; i < grid.rows(); ++i) {
    extent = {std::min(extent.first, grid(i, column)), std::max(extent.second, grid(i, column))};
  }
  return extent;
}

/// Sorts the targets, and any sources of their own, into one list of places.
Cost on_a_line(std::string name, double slope, double tilt, const View<const double>& criteria,
               const View<const double>& sources) {
  const Grid to = criteria_of(criteria, 1, "criteria");
  const Grid from = sources.given() ? criteria_of(sources, 1, "sources") : to;
  std::vector<std::pair<double, int>> sorted;
  for (const Grid* side : {&to, &from}) {
    if (side == &from && !sources.given()) break;
    for (Index i = 0; i < side->rows(); ++i) sorted.emplace_back((*side)(i, 0), sorted.size());
  }
  std::ranges::sort(sorted);

  CostModel model;
  model.name = std::move(name);
  model.kind = CostKind::line;
  model.criteria = to.values();
  model.one_set = model.symmetric = !sources.given();
  model.slope = slope;
  model.tilt = tilt;
  model.shared_places = std::ssize(sorted);
  std::vector<int> ranks(sorted.size());
  std::vector<double> places(static_cast<std::size_t>(model.pitch()));
  for (std::size_t place = 0; place < sorted.size(); ++place) {
    ranks[static_cast<std::size_t>(sorted[place].second)] = static_cast<int>(place);
    places[place] = sorted[place].first - sorted.front().first;
  }
  require(std::isfinite(places[sorted.size() - 1]), "the range of the criteria overflows");
  model.targets = {to.rows(), {ranks.begin(), ranks.begin() + to.rows()}, {}, std::move(places)};
  model.sources = {from.rows(), {ranks.end() - from.rows(), ranks.end()}, {}, {}};
  for (CostModel::Points* side : {&model.targets, &model.sources}) {
    side->order.assign(sorted.size(), -1);
    for (int i = 0; i < side->count; ++i) side->order[static_cast<std::size_t>(side->place(i))] = i;
  }

  const auto [to_low, to_high] = extent_of(to, 0);
  const auto [from_low, from_high] = extent_of(from, 0);
  const double low = to_low - from_high;
  const double high = to_high - from_low;
  const auto cost = [=](double d) { return slope * std::fabs(d) + tilt * d; };
  model.least = std::min({cost(low), cost(high), model.one_set ? 0 : HUGE_VAL});
  // The cost is convex in d, so it is least at an end or where a target and a source are
  // neighbours.
  for (std::size_t k = 1; k < sorted.size(); ++k) {
    const bool target_above = model.targets.order[k] >= 0;
    if (target_above == (model.targets.order[k - 1] >= 0)) continue;
    const double distance = sorted[k].first - sorted[k - 1].first;
    model.least = std::min(model.least, cost(target_above ? distance : -distance));
  }
  model.largest = std::max(cost(low), cost(high));
  return finish(std::move(model));
}

}  // namespace

Cost::Cost(std::shared_ptr<const CostModel> model) : model_(std::move(model)) {}

Index Cost::targets() const noexcept { return model_->targets.count; }
Index Cost::sources() const noexcept { return model_->sources.count; }
double Cost::range() const noexcept { return model_->largest - model_->least; }
double Cost::default_alpha() const noexcept { return range() > 0 ? range() / 20 : 1; }
std::string Cost::name() const { return model_->name; }

double Cost::operator()(Index target, Index source) const {
  require(target >= 0 && target < targets() && source >= 0 && source < sources(),
          "there is no cost ({}, {}) among {} targets and {} sources", target, source, targets(),
          sources());
  return model_->at(target, source);
}

Cost matrix_cost(View<const double> costs) { return from_matrix(Context::cpu({1}), costs); }
Cost matrix_cost(View<const float> costs) { return from_matrix(Context::cpu({1}), costs); }
Cost matrix_cost(const Context& context, View<const double> costs) {
  return from_matrix(context, costs);
}
Cost matrix_cost(const Context& context, View<const float> costs) {
  return from_matrix(context, costs);
}

Cost absolute_cost(View<const double> criteria, View<const double> sources) {
  return on_a_line("absolute", 1, 0, criteria, sources);
}
Cost increase_cost(View<const double> criteria, View<const double> sources) {
  return on_a_line("increase", 0.5, 0.5, criteria, sources);
}
Cost signed_cost(View<const double> criteria, View<const double> sources) {
  return on_a_line("signed", 0, 1, criteria, sources);
}

Cost squared_cost(View<const double> criteria, View<const double> sources) {
  const Grid to = criteria_of(criteria, 2, "criteria");
  const Grid from = sources.given() ? criteria_of(sources, 2, "sources") : to;
  require(to.columns() == from.columns(), "the targets have {} criteria each, but the sources {}",
          to.columns(), from.columns());
  CostModel model;
  model.name = "squared";
  model.kind = CostKind::points;
  model.criteria = to.values();
  model.one_set = model.symmetric = !sources.given();
  model.dimensions = to.columns();
  model.targets.count = to.rows();
  model.sources.count = from.rows();
  require_room(2 * model.dimensions, model.pitch(), "");
  for (const auto& [side, grid] :
       {std::pair{&model.targets, &to}, std::pair{&model.sources, &from}}) {
    side->coordinates.resize(static_cast<std::size_t>(model.dimensions * model.pitch()));
    for (Index k = 0; k < model.dimensions; ++k) {
      for (Index i = 0; i < grid->rows(); ++i) {
        side->coordinates[static_cast<std::size_t>(k * model.pitch() + i)] = (*grid)(i, k);
      }
    }
  }
  for (Index k = 0; k < model.dimensions; ++k) {
    const auto [to_low, to_high] = extent_of(to, k);
    const auto [from_low, from_high] = extent_of(from, k);
    model.least += std::pow(std::max({to_low - from_high, from_low - to_high, 0.0}), 2);
    model.largest += std::pow(std::max(to_high - from_low, from_high - to_low), 2);
  }
  return finish(std::move(model));
}

}  // namespace bregot

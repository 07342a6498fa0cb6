// Makes stumps and sparse models. They have a few numbers each, which the host checks.

#include <cmath>
#include <cstdlib>

#include "src/core/access.hpp"
#include "src/core/operand.hpp"
#include "src/models/learners/set_data.hpp"

namespace bregot::detail {
namespace {

/// The `size` values of a view, wherever it is. `what` says what it has one value for.
template <class T>
std::vector<T> on_host(Backend& backend, const View<const T>& view, Index size,
                       std::string_view name, std::string_view what) {
  require(view.given(), "{}: they are missing", name);
  const Operand<const T> operand(backend, view, {{round_axis}}, {size, 1, 1}, name, {what, "", ""});
  const Index stride = operand.placement.strides[round_axis];
  const T* first = operand.data;
  std::vector<T> span;
  if (size > 0 && operand.device != Device::cpu) {
    const Index lowest = std::min<Index>(0, (size - 1) * stride);
    span.resize(static_cast<std::size_t>((size - 1) * std::abs(stride) + 1));
    backend.download(span.data(), first + lowest, span.size() * sizeof(T));
    first = span.data() - lowest;
  }
  std::vector<T> values(static_cast<std::size_t>(size));
  for (Index i = 0; i < size; ++i) values[i] = first[i * stride];
  return values;
}

/// Puts one finite value for each learner at `part` of its parameters.
template <class Real>
void set_part(const SetData<Real>& data, std::vector<Real>& panels, Index part,
              const View<const Real>& view, std::string_view name) {
  const SetPlan<Real>& plan = data.plan;
  const std::vector<Real> values = on_host(data.backend(), view, plan.learners, name, "learners");
  for (Index i = 0; i < plan.learners; ++i) {
    require(std::isfinite(values[i]), "{}: the value {} of learner {} is not finite", name,
            values[i], i);
    panels[plan.place(i) + part * plan.panel] = values[i];
  }
}

std::int32_t feature_index(Index index, Index features, Index learner) {
  require(index >= 0 && index < features,
          "indices: learner {} uses feature {}, but they run from 0 to {}", learner, index,
          features - 1);
  return static_cast<std::int32_t>(index);
}

template <class Real>
void finish(SetData<Real>& data, const std::vector<Real>& panels,
            const std::vector<std::int32_t>& indices) {
  data.backend().upload(data.parameters.data(), panels.data(), panels.size() * sizeof(Real));
  data.indices = {data.backend(), indices};
  data.plan.indices = data.indices.data();
  data.backend().synchronize();
}

}  // namespace

template <class Real>
auto IndexedSets<Real>::stumps(const Context& context, const Stumps<Real>& stumps) -> Made {
  using Plan = SetPlan<Real>;
  const Index learners = stumps.indices.layout().extent(0);
  const std::vector<Index> wide =
      on_host(*Access::backend(context), stumps.indices, learners, "indices", "learners");
  auto data = std::make_shared<SetData<Real>>(context, Plan{.kind = SetKind::stumps,
                                                            .learners = learners,
                                                            .features = stumps.features,
                                                            .depth = Plan::stump_parts});
  std::vector<std::int32_t> indices(static_cast<std::size_t>(data->plan.pitch));
  for (Index i = 0; i < learners; ++i) indices[i] = feature_index(wide[i], stumps.features, i);

  const std::array<Real, 2> signs{-1, 1};
  const auto or_else = [&](const View<const Real>& view, const Real& value) {
    return view.given() ? view : View<const Real>(&value, Layout::strided({learners}, {0}));
  };
  std::vector<Real> panels(static_cast<std::size_t>(data->parameters.size()));
  set_part(*data, panels, Plan::threshold, stumps.thresholds, "thresholds");
  set_part(*data, panels, Plan::below, or_else(stumps.below, signs[0]), "below");
  set_part(*data, panels, Plan::above, or_else(stumps.above, signs[1]), "above");
  finish(*data, panels, indices);
  return data;
}

template <class Real>
auto IndexedSets<Real>::sparse(const Context& context, const SparseModels<Real>& models) -> Made {
  Backend& backend = *Access::backend(context);
  const Index learners = models.offsets.layout().extent(0) - 1;
  std::vector<Index> offsets =
      on_host(backend, models.offsets, learners + 1, "offsets", "learners + 1");
  auto data = std::make_shared<SetData<Real>>(context, SetPlan<Real>{.kind = SetKind::sparse,
                                                                     .link = models.link,
                                                                     .learners = learners,
                                                                     .features = models.features,
                                                                     .depth = 1});
  require(offsets[0] == 0, "offsets: the first must be 0, not {}", offsets[0]);
  for (Index i = 0; i < learners; ++i) {
    require(offsets[i] <= offsets[i + 1], "offsets: learner {} starts at {}, but ends at {}", i,
            offsets[i], offsets[i + 1]);
  }
  const Index count = offsets.back();
  const auto wide = on_host(backend, models.indices, count, "indices", "the last offset");
  const auto entries =
      on_host(backend, models.coefficients, count, "coefficients", "the last offset");

  std::vector<std::int32_t> indices(wide.size());
  std::vector<std::int32_t> sorted;
  data->features_used.resize(static_cast<std::size_t>(learners));
  for (Index i = 0; i < learners; ++i) {
    for (Index entry = offsets[i]; entry < offsets[i + 1]; ++entry) {
      indices[entry] = feature_index(wide[entry], models.features, i);
      require(std::isfinite(entries[entry]),
              "coefficients: the value {} of learner {}, feature {} is not finite", entries[entry],
              i, wide[entry]);
      if (entries[entry] != 0) ++data->features_used[i];
    }
    sorted.assign(indices.begin() + offsets[i], indices.begin() + offsets[i + 1]);
    std::ranges::sort(sorted);
    const auto twice = std::ranges::adjacent_find(sorted);
    if (twice != sorted.end()) refuse("indices: learner {} has feature {} twice", i, *twice);
  }

  std::vector<Real> panels(static_cast<std::size_t>(data->parameters.size()));
  if (models.intercepts.given()) set_part(*data, panels, 0, models.intercepts, "intercepts");
  offsets.resize(static_cast<std::size_t>(data->plan.pitch + 1), count);
  data->offsets = {backend, offsets};
  data->entries = {backend, entries};
  data->plan.offsets = data->offsets.data();
  data->plan.entries = data->entries.data();
  finish(*data, panels, indices);
  return data;
}

template struct IndexedSets<float>;
template struct IndexedSets<double>;

}  // namespace bregot::detail

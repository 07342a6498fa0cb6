// What the copies of a learner set share.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kernels/learners/job.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail {

template <class Real>
class Tabulator;

template <class Real>
class SetData {
 public:
  /// Checks the sizes in `shape`, plans its panels, and allocates them, uninitialised.
  SetData(Context home, const SetPlan<Real>& shape);
  SetData(const SetData&) = delete;
  SetData& operator=(const SetData&) = delete;
  ~SetData();

  [[nodiscard]] Backend& backend() const;
  /// Waits. For a dense set.
  [[nodiscard]] std::vector<Real> parameters_of(Index learner) const;
  void evaluate(View<const Real> features, View<Real> forecasts) const;

  Context context;
  SetPlan<Real> plan;
  Buffer<Real> parameters;
  Buffer<std::int32_t> indices;
  Buffer<Index> offsets;
  Buffer<Real> entries;
  std::vector<std::int32_t> features_used;  ///< By each sparse model.

 private:
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Tabulator<Real>> tabulator_;  // Only for users of `evaluate`.
};

/// The factories: in dense.cpp for the sets that are a matrix, in indexed.cpp for the others.
template <class Real>
struct DenseSets {
  using Made = std::shared_ptr<SetData<Real>>;
  static Made linear(const Context& context, const LinearModels<Real>& models);
  static Made multiclass(const Context& context, const MulticlassModels<Real>& models);
  static Made draws(const Context& context, const PriorDraws& prior);
};

template <class Real>
struct IndexedSets {
  using Made = std::shared_ptr<SetData<Real>>;
  static Made stumps(const Context& context, const Stumps<Real>& stumps);
  static Made sparse(const Context& context, const SparseModels<Real>& models);
};

}  // namespace bregot::detail

// What both kinds of variational learner keep.
#pragma once

#include <optional>
#include <span>

#include "bregot/variational.hpp"
#include "kernels/variational/job.hpp"
#include "src/core/checkpoint/state_visitor.hpp"
#include "src/core/staging.hpp"
#include "src/core/status_log.hpp"

namespace bregot {

namespace detail {

/// One configuration for each problem of a batch, which is 0 for as many as there are rules.
template <class Real>
std::vector<Configuration<Real>> configurations_of(std::span<const VariationalRule> rules,
                                                   Index batch, std::optional<LossKind> loss);

inline constexpr AxisNames feature_axes{"rounds", "batch", "features"};

}  // namespace detail

template <Precision Real>
struct [[gnu::visibility("hidden")]] Variational<Real>::State {
  using Job = detail::VariationalJob<Real>;
  template <class T>
  using Buffer = detail::Buffer<T>;

  /// `job` has the features and the options. This adds the memory, and starts at the prior.
  State(const Context& context, const Job& job, std::span<const detail::Configuration<Real>> rules,
        OnBadData policy, bool in_full);

  /// Reports bad data, once `problem` is known to be in the batch.
  void check(Index problem);

  void visit_state(detail::StateVisitor& visitor) const;

  static constexpr bool single = std::is_same_v<Real, float>;

  Checkpoint::Kind kind = Checkpoint::Kind::variational_linear;
  detail::Fields settings;  ///< The rules and options, as a checkpoint has them.
  std::shared_ptr<detail::Backend> backend;
  Job job_template;
  detail::StatusLog status_log;
  Buffer<detail::Configuration<Real>> configurations;
  Buffer<detail::VariationalState<Real>> scalars;
  bool full_covariance;
  Buffer<Real> columns;
  Buffer<Real> roots;
  std::unique_ptr<detail::Runner<Job>> runner;
  Buffer<Real> outputs;  ///< Predicted means, or draws.
  Buffer<Real> inputs;   ///< A device's copy of sparse entries or gradients.

  // Of a linear model.
  /// What it was made from.
  struct Arguments {
    Context context;
    std::vector<VariationalRule> rules;
    VariationalLinearOptions options;
  };
  std::unique_ptr<Arguments> arguments;
  Buffer<detail::CandidateSettings<Real>> candidate_settings;
  Buffer<Real> candidates;
  Buffer<Real> candidate_work;
  std::unique_ptr<detail::Staging> staging;
  Buffer<detail::LogisticRules<Real>> quadrature;
  Buffer<Real> variances;
  Buffer<Index> indices;

  // Of any other.
  Buffer<Real> origin;
};

}  // namespace bregot

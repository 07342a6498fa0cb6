// What `Sinkhorn` and `TransportStep` share: a batch's views become a job, and its outcomes wait.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "src/core/access.hpp"
#include "src/core/staging.hpp"
#include "src/core/status_log.hpp"
#include "src/solvers/prior.hpp"
#include "src/solvers/transport/device_cost.hpp"

namespace bregot::detail {

template <class T>
struct NamedView {
  View<T> view{};
  std::string_view name{};
};

/// One call's arguments, by their place in the job.
template <class Real>
struct TransportCall {
  Task task;
  NamedView<const Real> on_targets{};
  NamedView<const Real> on_sources{};
  NamedView<const Real> extra{};
  NamedView<Real> values{};
  NamedView<Real> to_targets{};
  NamedView<Real> to_sources{};
  View<Real> plan{};
};

class TransportSolver {
 public:
  /// `describe(cost)` gives the job that the calls have in common.
  template <class Options, class Describe>
  TransportSolver(const Context& context, const Cost& cost, const Options& options, bool single,
                  Describe describe)
      : backend_(checked(context, cost, options.batch)),
        cost_(*backend_, cost, options.alpha, single),
        job_template_(describe(cost_)),
        status_log_(*backend_, options.batch, options.on_bad_data, true),
        staging_(*backend_, 8 * (3 * cost.targets() + 2 * cost.sources() + 1)),
        outcomes_(*backend_, options.batch) {
    fetched_.reserve(static_cast<std::size_t>(options.batch));
    job_template_.problems = options.batch;
    job_template_.status_arrays = status_log_.log();
    runner_ = backend_->prepare(job_template_);
  }

  [[nodiscard]] const CostModel& cost() const { return cost_.model(); }
  [[nodiscard]] const TransportJob& job_template() const { return job_template_; }
  [[nodiscard]] StatusLog& status_log() { return status_log_; }

  /// Gives the calls of `Task::debiased` a cost of their own, at the same α.
  void set_debiased_cost(const Cost& cost, bool single) {
    TransportJob job = job_template_;
    job.cost = debiased_cost_.emplace(*backend_, cost, job.cost.alpha, single).plan();
    debiased_runner_ = backend_->prepare(job);
  }

  template <class Real>
  void run(const TransportCall<Real>& call) {
    TransportJob job = job_template_;
    Runner<TransportJob>* runner = runner_.get();
    if (call.task == Task::debiased && debiased_cost_) {
      job.cost = debiased_cost_->plan();
      runner = debiased_runner_.get();
    }
    job.task = call.task;
    const bool reported = call.task != Task::smooth;
    if (reported) job.outcomes = outcomes_.data();
    Index problems = 1;
    for (const auto& input : {call.on_targets, call.on_sources, call.extra}) {
      if (problems != 1 || input.view.layout().rank() != 2) continue;
      problems = input.view.layout().extent(0);
      require(problems <= job.problems,
              "{}: {} problems, but this solver was made for a batch of {}", input.name, problems,
              job.problems);
    }
    const auto bind = [&]<class T>(const NamedView<T>& argument, const Side& side, auto& table) {
      const AxisNames words{"", "batch", &side == &job.cost.targets ? "targets" : "sources"};
      return Binding{
          Operand(*backend_, argument.view, {{learner_axis}, {problem_axis, learner_axis}},
                  {1, problems, side.count}, argument.name, words),
          table.template as<Real>()};
    };
    const Side& targets = job.cost.targets;
    const Side& sources = job.cost.sources;
    const bool complete = staging_.in_tiles(
        problem_axis, problems,
        [&](Index count) {
          job.problems = count;
          runner->run(job);
          job.first_problem += count;
        },
        bind(call.on_targets, targets, job.on_targets),
        bind(call.on_sources, sources, job.on_sources), bind(call.extra, targets, job.extra),
        bind(call.to_targets, targets, job.to_targets),
        bind(call.to_sources, sources, job.to_sources),
        Binding{Operand(*backend_, call.values.view, {{problem_axis}}, {1, problems, 1},
                        call.values.name),
                job.values.as<Real>()},
        Binding{Operand(*backend_, call.plan,
                        {{round_axis, learner_axis}, {problem_axis, round_axis, learner_axis}},
                        {targets.count, problems, sources.count}, "plan",
                        {"targets", "batch", "sources"}),
                job.plan.as<Real>()});
    ++job_template_.call;
    if (reported) last_problems_ = problems;
    only_waits_ = only_waits_ && complete;
    fetched_.clear();
    if (complete && !(reported && only_waits_ && fetch_solved())) status_log_.check();
  }

  /// Those of the last call that has any. Checks first.
  [[nodiscard]] std::vector<Outcome> outcomes() {
    if (!fetched_.empty()) return fetched_;
    status_log_.check();
    return outcomes_.read(0, last_problems_);
  }

 private:
  /// Whether every problem was solved, and so left no status. Then one wait serves both the check
  /// and the reports.
  bool fetch_solved() {
    if (last_problems_ == 0) return false;
    fetched_.resize(static_cast<std::size_t>(last_problems_));
    backend_->download(fetched_.data(), outcomes_.data(), fetched_.size() * sizeof(Outcome));
    return std::ranges::all_of(fetched_, [](const Outcome& outcome) {
      return outcome.converged && std::isfinite(outcome.value);
    });
  }

  static std::shared_ptr<Backend> checked(const Context& context, const Cost& cost, Index batch) {
    require_sizes(batch, std::max(cost.targets(), cost.sources()), "batch");
    return Access::backend(context);
  }

  std::shared_ptr<Backend> backend_;
  DeviceCost cost_;
  TransportJob job_template_;
  StatusLog status_log_;
  Staging staging_;
  Buffer<Outcome> outcomes_;
  std::unique_ptr<Runner<TransportJob>> runner_;
  std::optional<DeviceCost> debiased_cost_;
  std::unique_ptr<Runner<TransportJob>> debiased_runner_;
  Index last_problems_ = 0;
  bool only_waits_ = true;        // Every call so far has checked its own statuses.
  std::vector<Outcome> fetched_;  // Of the last call, if it read them.
};

}  // namespace bregot::detail

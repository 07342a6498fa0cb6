#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "src/core/buffer.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot::detail {

/// A cost at one α, in a back end's memory, with its kernel.
class DeviceCost {
 public:
  /// With `single`, the stored kernel is float.
  DeviceCost(Backend& backend, const Cost& cost, std::optional<double> alpha, bool single);

  [[nodiscard]] const CostModel& model() const { return *model_; }
  [[nodiscard]] const CostPlan& plan() const { return plan_; }
  /// log Z_j, by place. Waits. Only after this are the plan's sure to be filled.
  [[nodiscard]] std::vector<double> log_sums() const;

  /// The tolerance that was asked for, or else `usual`, raised to the rounding error of C / α.
  [[nodiscard]] double tolerance(std::optional<double> wanted, double usual) const;
  /// A job that takes steps by that solver. Inverts K if the closed form is to be tried.
  [[nodiscard]] TransportJob step_job(const StepSolver& solver, double usual_tolerance);

 private:
  template <class Values>
  const typename Values::value_type* share(const Values& values);
  template <class T>
  T* keep(Buffer<std::byte> buffer);
  void prepare() const;
  void plan_line();
  void invert();
  [[nodiscard]] bool is_dominant() const;
  [[nodiscard]] double magnitude() const;

  Backend* backend_;
  std::shared_ptr<const CostModel> model_;
  std::vector<Buffer<std::byte>> buffers_;
  Buffer<double> log_sums_;
  CostPlan plan_;
};

}  // namespace bregot::detail

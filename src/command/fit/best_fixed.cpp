#include "fit/best_fixed.hpp"

#include <cmath>
#include <utility>

#include "src/solvers/oracle/linear_model/linear_model.hpp"
#include "system/spool.hpp"

namespace bregot::command {
namespace {

using hindsight::Family;

// The limit of --best auto, in multiplications: some seconds, and more for a long table.
constexpr double work_for_any_table = 4e10;
constexpr double work_for_each_cell = 8000;

class FileStore final : public hindsight::Store {
  void put(std::size_t offset, std::span<const std::byte> bytes) override {
    spool_.write(offset, bytes);
  }
  void get(std::size_t offset, std::span<std::byte> bytes) const override {
    spool_.read(offset, bytes);
  }

  Spool spool_{"give --best off"};
};

std::unique_ptr<hindsight::Store> open_file() { return std::make_unique<FileStore>(); }

/// Into [−1, 1]. Cells above a column's first number had no running mean, and take the last.
hindsight::Scale scale_of(const Tally& column, bool centred) {
  const double centre = centred ? column.mean : 0;
  const double reach = column.reach(centre);
  return {.centre = centre, .unit = reach > 0 ? reach : 1, .missing = column.mean};
}

Family family_of(const Loss& loss) {
  if (loss == hinge_loss()) return Family::hinge;
  if (loss == logistic_loss()) return Family::logistic;
  return loss == square_loss() ? Family::square : Family::kinked;
}

}  // namespace

BestFixed::BestFixed(const FitSettings& settings, std::size_t features)
    : settings_(&settings),
      features_(features),
      design_(std::make_unique<hindsight::Design>(features + (settings.intercept ? 1 : 0),
                                                  open_file)) {}

BestFixed::~BestFixed() = default;

void BestFixed::add(std::span<const double> features, std::span<const double> targets) {
  rows_.clear();
  auto value = features.begin();
  for (const double target : targets) {
    for (Tally& feature : features_) {
      feature.add(*value);
      rows_.push_back(std::isnan(*value) && feature.count > 0 ? feature.mean : *value);
      ++value;
    }
    if (settings_->intercept) rows_.push_back(1);
    rows_.push_back(target);
    target_.add(target);
  }
  design_->append(rows_);
}

BestLoss BestFixed::solve() {
  hindsight::LinearProblem problem{.family = family_of(settings_->loss),
                                   .target = scale_of(target_, settings_->intercept)};
  for (const Tally& feature : features_) {
    problem.scales.push_back(scale_of(feature, settings_->intercept));
  }
  if (settings_->hindsight == Hindsight::limited) {
    const auto cells = static_cast<double>(design_->rows() * design_->width());
    problem.work = work_for_any_table + work_for_each_cell * cells;
  }
  const hindsight::Solution best = best_linear_model(*design_, std::move(problem));
  return {.loss = best.loss, .converged = best.converged, .cut_short = best.cut_short};
}

}  // namespace bregot::command

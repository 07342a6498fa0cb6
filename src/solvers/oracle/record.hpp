#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bregot/oracle.hpp"
#include "src/solvers/best_learner.hpp"
#include "src/solvers/oracle/linear_model/vectors.hpp"
#include "src/solvers/oracle/scalar_loss.hpp"

namespace bregot::hindsight {

using detail::LossKind;
using ScalarLoss = detail::scalar::LossAt<double>;

/// A history once checked: a row for each round with somebody awake and a column for each learner
/// that ever wakes, with the sleepers' values filled in.
class Record {
 public:
  explicit Record(const History& history);

  [[nodiscard]] std::size_t rows() const { return rounds_.size(); }
  [[nodiscard]] std::size_t width() const { return learners_.size(); }
  [[nodiscard]] Values row(std::size_t t) const {
    return Values(values_).subspan(t * width(), width());
  }
  [[nodiscard]] bool has_loss() const { return has_loss_; }
  [[nodiscard]] LossKind kind() const { return kind_; }
  [[nodiscard]] ScalarLoss loss_at(std::size_t t) const { return {kind_, level_, targets_[t]}; }
  /// What a value in this row costs.
  [[nodiscard]] double loss(std::size_t t, double value) const {
    return has_loss_ ? loss_at(t)(value) : value;
  }
  /// The column with the least total, and that of the best learner. Only sleepers part them.
  [[nodiscard]] std::size_t least() const { return least_; }
  [[nodiscard]] std::size_t best() const { return best_; }
  /// Weights that are all on one column.
  [[nodiscard]] Vector alone(std::size_t column) const;

  /// What these weights play, in the history's own terms.
  [[nodiscard]] Oracle mix(Values weights) const;
  /// The same for a column in each row.
  [[nodiscard]] Oracle follow(const std::vector<std::size_t>& columns) const;

 private:
  void add_round(const History& history, Index round);
  [[nodiscard]] Oracle play(Values played) const;

  bool has_loss_;
  LossKind kind_;
  double level_;
  Index all_rounds_ = 0;
  Index all_learners_ = 0;
  std::vector<Index> rounds_;    // Of each row.
  std::vector<Index> learners_;  // Of each column.
  Vector values_;
  Vector targets_;
  Vector totals_;
  std::vector<detail::Absence> absences_;
  double mean_total_ = 0;  // The loss of the mean of the awake, which sleepers stand for.
  std::size_t least_ = 0;
  std::size_t best_ = 0;
};

}  // namespace bregot::hindsight

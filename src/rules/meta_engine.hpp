#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "src/core/checkpoint/state_visitor.hpp"
#include "src/core/status_log.hpp"
#include "src/rules/ridge_engine.hpp"

namespace bregot::detail {

template <class Real>
class RuleState;

/// The state of a panel's members and chair. The account's arrays belong to `RuleState`.
template <class Real>
class Panel {
 public:
  Panel(Backend& backend, const MetaSettings& settings, const AggregatorOptions& options,
        const RoundsJob<Real>& rounds);
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;
  ~Panel();

  void run(const RoundsJob<Real>& call);
  void visit_state(StateVisitor& visitor);

 private:
  void seat(Backend& backend, const MetaSettings& settings, const AggregatorOptions& options);
  void seat_groups(Backend& backend, const MetaSettings& settings,
                   const AggregatorOptions& options);
  void collect_offers(const RoundsJob<Real>& call);
  void sit(const RoundsJob<Real>& call);

  MetaJob<Real> job_template_;
  bool capped_;
  Buffer<Member> members_;
  Buffer<Real> origin_;
  Buffer<Real> chair_prior_;
  Buffer<Real> member_books_;
  Buffer<Real> chair_books_;
  Buffer<Record> records_;
  Buffer<Real> member_ring_;
  Buffer<Real> chair_ring_;
  Buffer<Real> chair_minutes_;

  // Members that other jobs run, a tile of rounds ahead of the chair.
  std::vector<std::unique_ptr<RuleState<Real>>> groups_;
  std::optional<RidgeMembers> ridge_;
  Index tile_ = 0;
  Buffer<Real> offers_;
  /// The groups and the chair meet the same bad data, so one of them reports it here, unread.
  std::optional<StatusLog> echo_;
  bool chair_echoes_ = false;

  std::unique_ptr<Runner<MetaJob<Real>>> runner_;
};

}  // namespace bregot::detail

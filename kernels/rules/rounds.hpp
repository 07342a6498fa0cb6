// A panel's rounds. The members and the chair choose the weights; playing them, finding bad data
// and keeping the account is the code of every other rule.

namespace bregot::detail::BREGOT_TARGET::panel {

template <class Team>
class Sitting {
  using Real = typename Team::Real;
  using Job = MetaJob<Real>;
  using Column = typename Team::Column;

 public:
  BREGOT_HOT Sitting(Team& team, const Job& job, Index problem)
      : team_(team),
        job_(job),
        problem_(problem),
        running_(team.read(job.running[problem])),
        lags_(job.learn && job.timetable.lags()),
        minutes_(job.chair_minutes + problem * Job::minutes * job.chair_pitch) {
    if (job.extended()) budget_state_ = team.read(job.budget_states[problem]);
    const auto row = [&](const auto& table)
                         BREGOT_LAMBDA { return column_at(team, table.row(0, problem).data); };
    columns_.sleepers = static_cast<bool>(job.awake);
    columns_.costed = static_cast<bool>(job.costs);
    columns_.averaged = static_cast<bool>(job.means);
    columns_.total = {row(job.totals), row(job.total_errors)};
    columns_.mean = {row(job.means), row(job.mean_errors)};
    columns_.cost = row(job.costs);
    columns_.weight = columns_.played = team.scratch(Job::played_slot);
    columns_.loss = team.scratch(Job::loss_slot);
    columns_.signal = team.scratch(Job::signal_slot);
    field_ = field_of<Team>(job.learners, job.origin.row(0, problem).data, team);
    field_.log_size = job.log_size;
    field_.loss = columns_.loss;
    // A lone member's weights become those played where they lie, which spares the cache a column.
    field_.weight = keeps_minutes() ? team.scratch(Job::member_slot) : columns_.played;
    field_.signal = columns_.signal;
    field_.spare = team.scratch(Job::spare_slot);
    field_.sleepers = columns_.sleepers;
    field_.confined = field_.has_prior && job.confined;
  }

  BREGOT_HOT void run(Index rounds) {
    for (Index round = 0; round < rounds; ++round) {
      run_round(round);
      ++running_.rounds;
      team_.sync();
    }
    if (!job_.learn) return;
    team_.write(job_.running[problem_], running_);
    if (job_.extended()) team_.write(job_.budget_states[problem_], budget_state_);
  }

 private:
  template <class Some>
  static BREGOT_HOT Field<Some> field_of(Index size, const Real* prior, const Some& team) {
    Field<Some> field{};
    field.prior = column_at(team, prior);
    field.has_prior = prior != nullptr;
    field.even = 1 / static_cast<Real>(size);
    return field;
  }

  BREGOT_HOT void run_round(Index round) {
    Play<Real> play = attend(round);
    // Without values, any finite column will do for the members' forecasts.
    columns_.value = job_.values ? team_.load(job_.values.row(round, problem_), Job::value_slot)
                                 : columns_.total.value;
    field_.value = columns_.value;
    if (job_.values && round + 1 < job_.rounds)
      team_.expect(job_.values.row(round + 1, problem_), {});
    const auto [complete, last_issued] = choose_weights(round);
    if (play.stands() && job_.values) {
      play.mixture = last_issued;
      if (job_.size > 1 || !is_finite(last_issued)) mix(team_, columns_, play);
    }
    if (play.stands() && complete && (job_.traced_draws || (job_.learn && columns_.costed))) {
      play.draw = locate(team_, uniform(job_.seed, job_.first_id + problem_, running_.rounds),
                         [played = columns_.played](auto at) { return at(played); });
    }

    Review<Real> reviewed{};
    const Observation<Real>& seen = reviewed.seen;
    const Real target =
        job_.learn && job_.targets ? team_.read(job_.targets.at(round, problem_)) : 0;
    const LossAt<Real> loss = BuiltInLosses{}(job_, problem_, target);
    if (play.stands() && job_.learn) {
      if (job_.forecasting && loss.status() != Cause::none) {
        play.status = {loss.status(), -1, target};
      } else {
        reviewed = review(team_, field_, columns_.played, running_, play, loss, job_.forecasting);
        if (seen.status.cause != Cause::none || !complete) {
          play.status = find_overflow(team_, columns_, job_.loss, target);
        }
      }
    }
    trace(team_, job_, round, problem_, columns_, play, seen.mixture_loss);

    if (play.status.cause != Cause::none) {
      report(team_, job_.status_arrays, problem_, running_.rounds, play.status);
      ++running_.skipped;
    } else if (play.idle) {
      ++running_.idle;
    } else if (job_.learn) {
      charge(round, play, seen, loss);
      learn_all(play.mixture, {loss, reviewed.size, job_.forecasting});
    }
  }

  /// Finds who is awake, and whether there is a round to play.
  BREGOT_HOT Play<Real> attend(Index round) {
    awake_ = {static_cast<Real>(job_.learners), 1};
    if (!columns_.sleepers) return {.awake = awake_.count};
    columns_.wake = field_.wake = team_.load(job_.awake.row(round, problem_), Job::wake_slot);
    const Field<Team> field = field_;
    const Columns<Team> columns = columns_;
    const bool capped = budget_state_.capped != 0;
    const auto is_bad = [=](auto at) { return !is_wakefulness(at(field.wake)); };
    const auto [count, prior, bad, sleep, affordable] = team_.template reduce<2>([=](auto at) {
      const auto wake = at(field.wake);
      const auto weight = wake * field.prior_of(at);
      const auto allowed = field.confined ? weight : wake;
      return std::array{wake, weight, select(is_bad(at), Pack<Real>(1), 0), 1 - wake,
                        capped ? select(at(columns.cost) <= 0, allowed, 0) : allowed};
    });
    awake_ = {count, prior};
    if (bad > 0) return {.status = find_invalid(team_, Cause::wakefulness, field.wake, is_bad)};
    if ((field.confined ? prior : count) < smallest<Real>) return {.idle = true};
    if (affordable == 0) return {.status = {Cause::unaffordable, -1, budget_state_.budget}};
    return {.partly_awake = sleep > 0, .awake = count};
  }

  struct Choice {
    bool complete = true;  ///< False if a member that another job runs has skipped the round.
    Real last_issued = 0;  ///< The last member's forecast.
  };

  /// Fills `played`.
  BREGOT_HOT Choice choose_weights(Index round) {
    const DelaySchedule& timetable = job_.timetable;
    const Index ring = lags_ ? problem_ * timetable.slots() : 0;
    const Index saved_to = lags_ ? timetable.saved_to(running_.rounds) : -1;
    const Index issued_from = lags_ ? ring + timetable.issued_from(running_.rounds) : -1;
    const Real* shares = minute(Job::weight_minute);
    if (job_.size > 1) {
      weigh_members(saved_to < 0 ? nullptr
                                 : job_.chair_ring + (ring + saved_to) * job_.chair_pitch);
      if (lags_) shares = job_.chair_ring + issued_from * job_.chair_pitch;
    }

    Choice choice;
    for (int member = 0; member < job_.size; ++member) {
      const auto snapshot = [&](Index slot) BREGOT_LAMBDA {
        return column_at(team_, job_.member_ring + (slot * job_.size + member) * job_.pitch);
      };
      Column weights = field_.weight;
      Scale<Real> scale;
      if (job_.offers) {
        weights = column_at(team_, job_.offer(round, problem_, member).data);
      } else {
        Field<Team> field = field_;
        field.sleepers = field.sleepers && !lags_;
        scale = renormalising(weigh(team_, field, books_of(member)), awake_);
      }
      Real own = 0;
      if (lags_) {
        if (saved_to >= 0) {
          team_.each([weights, saved = snapshot(ring + saved_to)](auto at) {
            at.set(saved, at(weights));
          });
        }
        if (!job_.offers) {
          if (field_.sleepers) scale = scale_of(team_, field_, weights, false, awake_);
          own = blend(team_, field_, weights, scale, false, {field_.spare, 0, true})[0];
        }
        weights = snapshot(issued_from);
      }
      const bool heedless = lags_ || job_.linear;
      if (heedless) scale = scale_of(team_, field_, weights, job_.linear, awake_);
      const Real share = job_.size > 1 ? team_.read(shares[member]) : 1;
      const auto [issued, mass] = blend(team_, field_, weights, scale, job_.offers && !heedless,
                                        {columns_.played, share, member == 0});
      choice = {choice.complete && (heedless || mass != 0), issued};
      if (keeps_minutes() && team_.leads()) {
        minute(Job::own_minute)[member] = lags_ ? own : issued;
        minute(Job::issued_minute)[member] = issued;
      }
    }
    return choice;
  }

  /// Leaves the chair's weights in its minutes, and in `saved` unless that is null.
  BREGOT_HOT void weigh_members(Real* saved) {
    team_.aside(job_.size, [&](auto& few) BREGOT_LAMBDA {
      const auto field = chair_field(few);
      const Real mass = weigh(few, field, chair_books(few));
      const Scale<Real> scale = renormalising(mass, {static_cast<Real>(job_.size), 1});
      const auto copy = saved == nullptr ? field.weight : column_at(few, saved);
      few.each([=](auto at) {
        const auto share = fma(at(field.weight), scale.factor, field.prior_of(at) * scale.fallback);
        at.set(field.weight, share);
        at.set(copy, share);
      });
    });
  }

  /// Adds the round to the account.
  BREGOT_HOT void charge(Index round, const Play<Real>& play, const Observation<Real>& seen,
                         const LossAt<Real> loss) {
    const Columns<Team> columns = columns_;
    if (job_.extended()) {
      Drawn<Real> drawn;
      if (columns.costed)
        drawn = inspect_draw(team_, job_, round, problem_, columns, play.draw, loss);
      record_extras(team_, columns, running_, play, drawn, budget_state_);
    }
    seen.charge(running_);
    team_.each([=, paid = seen.paid](auto at) {
      columns.total.add(at, columns.by_wakefulness(at, at(columns.loss), paid));
    });
  }

  BREGOT_HOT void learn_all(Real mixture, const Verdict<Real> verdict) {
    if (job_.size > 1) {
      teach_chair(verdict);
    } else if (lags_) {
      team_.sync();
    }
    if (job_.offers) return;
    for (int member = 0; member < job_.size; ++member) {
      Books<Team> books = books_of(member);
      if (books.member.scheme == RuleKind::uniform) continue;
      const Real forecast = keeps_minutes() ? team_.read(minute(Job::own_minute)[member]) : mixture;
      teach<true>(team_, field_, books, job_.geometry,
                  find_regrets(team_, field_, verdict, books.member.gradient, forecast));
      team_.write(record(member), books.record);
    }
  }

  /// The chair judges the members by what they issued, so it favours those that suit the lag.
  BREGOT_HOT void teach_chair(const Verdict<Real> verdict) {
    team_.aside(job_.size, [&](auto& few) BREGOT_LAMBDA {
      const auto field = chair_field(few);
      auto books = chair_books(few);
      const bool needs_losses = job_.forecasting && !books.member.gradient;
      const auto [forecast] = few.template reduce<1>([=](auto at) {
        if (needs_losses) at.set(field.loss, verdict.loss(at(field.value)));
        return std::array{at(field.weight) * at(field.value)};
      });
      teach<false>(few, field, books, job_.geometry,
                   find_regrets(few, field, verdict, books.member.gradient, forecast));
      few.write(record(job_.size), books.record);
    });
  }

  [[nodiscard]] BREGOT_HOT bool keeps_minutes() const { return job_.size > 1 || lags_; }
  [[nodiscard]] BREGOT_HOT Real* minute(int which) const {
    return minutes_ + which * job_.chair_pitch;
  }
  [[nodiscard]] BREGOT_HOT Record& record(int member) const {
    return job_.records[problem_ * (job_.size + 1) + member];
  }
  [[nodiscard]] BREGOT_HOT Books<Team> books_of(int member) const {
    const Real* columns =
        job_.member_books + (problem_ * job_.size + member) * job_.books * job_.pitch;
    return {team_, columns, job_.pitch, job_.members[member], record(member), running_.rate};
  }
  template <class Few>
  [[nodiscard]] BREGOT_HOT Books<Few> chair_books(Few& few) const {
    const Real* columns = job_.chair_books + problem_ * Job::most_books * job_.chair_pitch;
    return {few, columns, job_.chair_pitch, job_.members[job_.size], record(job_.size), 1};
  }
  template <class Few>
  [[nodiscard]] BREGOT_HOT Field<Few> chair_field(Few& few) const {
    Field<Few> field = field_of(job_.size, job_.chair_prior, few);
    field.log_size = job_.chair_log_size;
    field.value = column_at(few, minute(Job::issued_minute));
    field.weight = column_at(few, minute(Job::weight_minute));
    field.signal = column_at(few, minute(Job::signal_minute));
    field.loss = field.spare = column_at(few, minute(Job::spare_minute));
    field.confined = field.has_prior;
    return field;
  }

  Team& team_;
  const Job& job_;
  Index problem_;
  RunningTotals running_;
  BudgetState budget_state_{};
  bool lags_;
  Real* minutes_;
  Columns<Team> columns_{};
  Field<Team> field_{};
  Attendance<Real> awake_{};
};

/// `rank` is this thread's among the team's `members`.
template <class Team, class Real>
BREGOT_FN void run(Team& team, const MetaJob<Real>& job, Share share, Index rank, Index members) {
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    if (job.quantiles > 0) {
      sort_quantiles(team, job, problem, rank, members);
    } else if (const Index rounds = job.rounds_of(problem); rounds > 0) {
      Sitting<Team>(team, job, problem).run(rounds);
    }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::panel

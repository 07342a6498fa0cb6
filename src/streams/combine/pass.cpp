#include "src/streams/combine/pass.hpp"

#include <chrono>

#include "src/core/require.hpp"
#include "src/core/text/text.hpp"

namespace bregot::combining {
namespace {

/// A late table that has only some of a series' times has counted those from 1.
void count_horizons_on(Submissions& all) {
  std::vector<Index>& horizons = all.horizons.edit();
  for (std::size_t task = 1; task < horizons.size(); ++task) {
    if (all.tasks[task - 1].series == all.tasks[task].series)
      horizons[task] = std::max(horizons[task], horizons[task - 1] + 1);
  }
}

}  // namespace

void Pass::run(Tick last) {
  const std::vector<Tick>& origins = input_.table->origins();
  closed_before_ = progress_->window.closed_before();
  latest_ = progress_->latest();
  find_unlearned();
  for (Round& round : progress_->open) round.recheck_outcomes();
  progress_->outcomes_used = true;
  std::size_t next = 0;
  const auto remains = [&] { return next < origins.size() && origins[next] <= last; };
  for (; remains() && origins[next] < progress_->latest(); ++next)
    take_past(input_.table->read(next));
  check_earliest();
  for (; remains(); ++next) {
    const OriginRows given = input_.table->read(next);
    if (origins[next] == progress_->latest()) {
      take_latest(given, next + 1 == origins.size());
    } else {
      issue(given, given.submissions);
    }
  }
}

void Pass::take_past(const OriginRows& given) {
  const Setup& setup = *input_.setup;
  const Submissions members = setup.members_of(given.submissions);
  Round* const round = progress_->find(members.origin);
  if (round == nullptr && members.tasks.empty()) return;
  past_.push_back(members.origin);
  if (round == nullptr) return check_closed(given, members);

  std::optional<Submissions::Cell> change = first_change(members, round->members);
  // A model may have been excluded then.
  if (change && !round->others.tasks.empty())
    change = first_change(members, joined(round->members, round->others));
  if (change) {
    const Target task = members.tasks[change->task];
    const Key model = members.models[change->model];
    const Catalogue& names = *input_.catalogue;
    refuse_change(
        fmt::format("at {}, the forecast of {} for {} on {} is new or has changed, but its origin "
                    "{} is past",
                    input_.table->reader().name_of(
                        input_.table->row_of(given, task, model, members.levels[change->level])),
                    detail::quote(names.model_name(model)),
                    detail::quote(names.series_name(task.series)), written(task.time, names.clock),
                    written(members.origin, names.clock)),
        members.origin);
  }
  // A hub publishes its own ensemble later, and that is only scored.
  const auto is_other = [&](Key model) {
    return setup.excluded.contains(model) && !place_of(round->members.models, model);
  };
  if (const Submissions others = selected(given.submissions, is_other); !others.tasks.empty())
    round->others = joined(round->others, others);
  output_.put(given, *round);
}

// A part of what was combined cannot be checked, and changes nothing.
void Pass::check_closed(const OriginRows& given, const Submissions& members) {
  const OriginLog& log = progress_->log;
  const Digest digest = digest_of(members);
  if (!log.entries.empty() && members.origin >= log.first &&
      members.origin < log.entries.front().origin) {
    earliest_ += digest;
    return;
  }
  const OriginEntry* const entry = log.find(members.origin);
  if (entry != nullptr && (digest.count < entry->submissions.count || digest == entry->submissions))
    return;
  refuse_change(
      fmt::format("the origin {}, as at {}, is past and {}",
                  written(members.origin, input_.catalogue->clock),
                  input_.table->reader().name_of(given.first_row()),
                  entry == nullptr ? "had no forecasts then" : "its forecasts have changed"),
      members.origin);
}

void Pass::check_earliest() const {
  const OriginLog& log = progress_->log;
  if (earliest_.count == 0 || earliest_.count < log.earlier.count || earliest_ == log.earlier)
    return;
  const Tick end = log.entries.front().origin;
  refuse_change(fmt::format("the forecasts of some origin before {} have changed",
                            written(end, input_.catalogue->clock)),
                end - 1);
}

void Pass::refuse_change(std::string_view what, Tick origin) const {
  const std::vector<Tick>& origins = input_.table->origins();
  const auto next = std::ranges::upper_bound(origins, origin);
  const Tick since =
      next == origins.end() ? progress_->latest() : std::min(*next, progress_->latest());
  const Clock clock = input_.catalogue->clock;
  detail::refuse(
      "{}. Only the latest origin, {}, can be issued again. Give the option 'since' as {} to pass "
      "over earlier origins, or start a new state. What is forecast now from older data takes the "
      "present as its origin",
      what, written(progress_->latest(), clock),
      written(input_.table->layout().origin ? since : since + 1, clock));
}

void Pass::take_latest(const OriginRows& given, bool is_last) {
  const Setup& setup = *input_.setup;
  Round& round = progress_->open.back();
  const Digest digest = digest_of(given.submissions);
  Leftovers leftovers;
  Submissions all =
      joined(round.others, digest == progress_->addition
                               ? joined(round.members, given.submissions)
                               : updated(round.members, given.submissions, leftovers));
  if (!input_.table->layout().horizon) count_horizons_on(all);
  const Submissions members = setup.members_of(all);
  detail::require(!members.tasks.empty(), "no forecast would be left for the latest origin, {}",
                  written(all.origin, input_.catalogue->clock));
  // On the way to later origins, what was issued stands unless its own forecasts have changed.
  if (is_last || digest_of(members) != digest_of(round.members)) {
    leftovers_ = leftovers;
    issue(given, all);
    Leftovers on_retry;
    updated(members, given.submissions, on_retry);
    if (on_retry.dropped > 0) progress_->addition = digest;
    return;
  }
  round.others = setup.others_of(all);
  past_.push_back(all.origin);
  output_.put(given, round);
}

// An origin with a mistyped year would become the latest, and every true one after it would be
// past.
void Pass::check_not_mistyped(const OriginRows& given) const {
  constexpr Index most_steps = 40;
  constexpr std::chrono::days soon(30);
  const OriginLog& log = progress_->log;
  if (input_.catalogue->clock != Clock::instants || log.count == 0) return;
  const Tick origin = given.submissions.origin;
  const Tick latest = progress_->latest();
  const bool jumps = (origin - latest) / most_steps > (latest - log.first) / log.count;
  const auto now = std::chrono::floor<Instant::duration>(std::chrono::system_clock::now());
  if (!jumps || Instant(Instant::duration(origin)) <= now + soon) return;
  detail::refuse(
      "the origin {}, as at {}, lies in the future and far beyond the one before, {}; correct its "
      "date",
      written(origin, Clock::instants), input_.table->reader().name_of(given.first_row()),
      written(latest, Clock::instants));
}

void Pass::check_levels(const OriginRows& given, const Submissions& members) const {
  if (input_.setup->options->intervals.empty() || members.levels == std::vector{middle_level})
    return;
  detail::refuse(
      "the option 'interval' is for point forecasts, but the origin of {} has quantiles; the "
      "option 'calibrate' widens or narrows those",
      input_.table->reader().name_of(given.first_row()));
}

void Pass::issue(const OriginRows& given, const Submissions& all) {
  const Setup& setup = *input_.setup;
  Submissions members = setup.members_of(all);
  if (members.tasks.empty()) return;
  check_not_mistyped(given);
  check_levels(given, members);
  output_.put(given, progress_->issue(std::move(members), setup.others_of(all), setup, counts_));
  steps_.push_back({all.origin, progress_->window.closed_before()});
}

std::vector<Tick> Pass::issued() const {
  std::vector<Tick> origins(steps_.size());
  std::ranges::transform(steps_, origins.begin(), &Step::origin);
  return origins;
}

void Pass::find_unlearned() {
  for (const Round& round : progress_->open) {
    std::size_t start = 0;
    for (std::size_t task = 0; task < round.outcomes.size(); ++task) {
      const Target& target = round.members.tasks[task];
      if (target.time < closed_before_) continue;
      const double value = progress_->outcomes.at(target, latest_, start).value;
      if (!std::isnan(value) && value != round.outcomes[task]) unlearned_.insert(target);
    }
  }
}

std::size_t Pass::count_late() const {
  if (steps_.empty()) return 0;
  std::size_t late = 0;
  const std::span<const Version> versions = progress_->outcomes.all();
  for (const Version& version : versions) {
    const Tick time = version.target.time;
    if (time < closed_before_ || time < progress_->log.first || repeats_last(versions, version))
      continue;
    if (version.known <= latest_ && !unlearned_.contains(version.target)) continue;
    const auto step = std::ranges::lower_bound(steps_, version.known, {}, &Step::origin);
    late += time < (step == steps_.end() ? steps_.back() : *step).closed_before ? 1 : 0;
  }
  return late;
}

void Pass::add_notes(std::vector<std::string>& notes) const {
  const auto note = [&](std::size_t count, std::string_view noun, std::string_view sentence) {
    if (count > 0)
      notes.push_back(fmt::format(fmt::runtime(sentence), detail::counted(count, noun)));
  };
  note(counts_.absent, "case",
       "In {}, a model lacked a task of an origin that it took part in, and slept in that task.");
  note(counts_.incomplete, "case", "In {}, a model lacked some levels of a task, and slept in it.");
  note(counts_.crossed, "case", "In {}, a model's quantiles crossed, and were sorted.");
  note(counts_.extra, "case",
       "In {}, a model had levels that most others lacked, and those were passed over.");
  note(leftovers_.kept, "forecast",
       "The latest origin keeps {} that an earlier run gave for these tasks.");
  note(leftovers_.dropped, "forecast",
       "The latest origin loses {} that an earlier run gave, and that this one lacks.");
  note(count_late(), "outcome",
       "Passed over {} that came, or were revised, too late: their window had closed, and the "
       "option 'window' sets its length.");
}

std::optional<Output> replay(const Input& input, Progress start, Tick last, const Progress& now) {
  Pass pass(input, start);
  try {
    pass.run(last);
  } catch (const ArgumentError&) {
    return std::nullopt;  // The table does not go on from that state.
  }
  const OriginEntry* const entry = now.log.find(last);
  if (entry == nullptr || start.latest() != last ||
      start.log.entry_for(start.open.back()).issued != entry->issued)
    return std::nullopt;
  return std::move(pass.output());
}

}  // namespace bregot::combining

#include "state/repeats.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "text.hpp"

namespace bregot::command {
namespace {

constexpr const char* rows_remedy =
    "Give --rows new if every row is new, or --rows all if the table holds every round from the "
    "first";

/// The longest ranges that a table starts with: wholly, and at least with their heads.
struct Likeness {
  RowRange whole;
  std::size_t headed = 0;
  std::size_t rounds = 0;  // Read, which is all or more than any match.
};

Likeness compare(Table& table, const RowShape& shape, const SeenRows& seen) {
  std::multimap<std::size_t, const RowRange*> due;  // By the round at which to look next.
  due.emplace(seen.all.head_rounds, &seen.all);
  for (const RowRange& earlier : seen.tables) due.emplace(earlier.head_rounds, &earlier);
  Likeness likeness;
  RowRange read;
  while (!due.empty() && table.next()) {
    if (!shape.is_round(table)) continue;
    read.add(shape.fingerprint(table));
    while (!due.empty() && due.begin()->first <= read.rounds) {
      const RowRange& earlier = *due.extract(due.begin()).mapped();
      if (read.rounds == earlier.head_rounds && read.hash == earlier.head_hash) {
        likeness.headed = std::max(likeness.headed, earlier.rounds);
        if (earlier.rounds > read.rounds) due.emplace(earlier.rounds, &earlier);
      }
      if (read.rounds == earlier.rounds && read.hash == earlier.hash) likeness.whole = earlier;
    }
  }
  likeness.rounds = read.rounds;
  return likeness;
}

/// How many of the table's first rounds are those of an earlier table.
std::size_t survey(const TableFile& file, const RowShape& shape, const SeenRows& seen,
                   const std::string& source) {
  Likeness likeness;
  try {
    const Hush hush;
    Table table(file, Totals::skip);
    table.settle_decimal(shape.numbers);
    likeness = compare(table, shape, seen);
  } catch (const InputError&) {
    // The main pass meets the same fault, and names the file as it was given.
    return std::numeric_limits<std::size_t>::max();
  }
  const std::size_t known = likeness.whole.rounds;
  if (likeness.headed > known && likeness.rounds > known) {
    throw InputError(
        "{} starts like {} that the state has learned, but then differs or ends, and no dates tell "
        "its rows apart. {}",
        source, counted(likeness.headed, "round"), rows_remedy);
  }
  if (known > 0 && !likeness.whole.telling()) {
    throw InputError(
        "{} starts with {} that the state has learned, which may be by chance, and no dates tell "
        "its rows apart. {}",
        source, counted(known, "round"), rows_remedy);
  }
  return known;
}

}  // namespace

Repeats::Repeats(SeenRows& seen, Overlap overlap, RowShape shape,
                 const std::optional<TableFile>& again, const std::string& source)
    : seen_(&seen),
      recent_(seen),
      overlap_(overlap),
      began_here_(seen.all.rounds > 0 && seen.elsewhere == 0),
      shape_(std::move(shape)) {
  if (again) known_ = survey(*again, shape_, seen, source);
}

Repeats::SeriesProgress& Repeats::progress_of(std::size_t series) {
  if (series >= progress_.size()) progress_.resize(series + 1);
  if (series >= seen_->calendars.size()) seen_->calendars.resize(series + 1);
  return progress_[series];
}

void Repeats::set_learned(std::size_t series, const SeriesTotals& totals) {
  const auto rounds = static_cast<std::size_t>(totals.rounds);
  SeriesProgress& progress = progress_of(series);
  progress.unseen = rounds - std::min(rounds, seen_->calendars[series].rounds());
  if (progress.unseen > 0 && overlap_ == Overlap::unknown) progress.last_unseen = totals.last_round;
}

bool Repeats::takes_time_order(const Table& table, std::optional<std::size_t> falling) const {
  if (!falling || overlap_ == Overlap::all) return falling.has_value();
  bool dated_by_it = seen_->dates_suffice();
  table.preview([&](Cells cells) {
    const auto first = std::ranges::find_if(shape_.labels, [&](std::size_t column) {
      return column < cells.size() && read_date(cells[column], table.names()[column]);
    });
    dated_by_it = dated_by_it && first != shape_.labels.end() && *first == *falling &&
                  !read_time(cells[*first]).translated;
  });
  return dated_by_it;
}

/// At a round that the calendar has just gained, in a series that a program has taught.
void Repeats::count_unseen(const Table& table, std::size_t series) {
  Calendar& calendar = seen_->calendars[series];
  const std::size_t unseen = std::exchange(progress_[series].unseen, 0);
  if (overlap_ == Overlap::unknown && (began_here_ || calendar.rounds() > 1)) {
    throw InputError(
        "{}: since the last run, a program has taught this series {}, and this row may be one. {}",
        table.place(table.line()), counted(unseen, "round"), rows_remedy);
  }
  if (overlap_ == Overlap::unknown) unchecked_ += unseen;
  calendar.add_undated(unseen);
  seen_->elsewhere += unseen;
}

bool Repeats::skips(Table& table, std::size_t series) {
  SeriesProgress& progress = progress_of(series);
  const std::optional<Date> date = shape_.date(table);
  std::optional<Fingerprint> round;
  if (shape_.is_round(table)) round = shape_.fingerprint(table);
  bool old = is_old(table, series, date, round);
  // With every round at hand, those that a program taught are seen now, but not learned again.
  const bool learned = !old && overlap_ == Overlap::all && progress.unseen > 0;
  if (!round) return old || learned;
  old = old || (!learned && is_recent(table, series, date.has_value(), *round));
  last_new_ = old ? std::nullopt : round;

  ++progress.rounds;
  rounds_.add(*round);
  if (old || learned) {
    ++skipped_;
    last_skipped_line_ = table.line();
  }
  if (old && progress.rounds > seen_->calendars[series].rounds()) ++missed_;
  if (old) return true;
  Calendar& calendar = seen_->calendars[series];
  const bool ordered = calendar.ordered();
  calendar.add(date, round->hash, !std::exchange(progress.taught, true));
  if (ordered && !calendar.ordered() && disorder_line_ == 0) disorder_line_ = table.line();
  seen_->add(*round);
  if (learned) {
    --progress.unseen;
  } else if (progress.unseen > 0) {
    count_unseen(table, series);
  }
  // Any table that overlaps what the program taught, and goes on from there, has its last round.
  if (progress.last_unseen && shape_.fits(table, *progress.last_unseen)) {
    throw InputError(
        "{}: this row is like the last that a program taught its series, so the rows up to it may "
        "have been learned. {}",
        table.place(table.line()), rows_remedy);
  }
  return learned;
}

bool Repeats::is_recent(const Table& table, std::size_t series, bool dated,
                        const Fingerprint& round) {
  if (overlap_ == Overlap::none) return false;
  const bool same = recent_.has_row(round);
  // Rows taken for new before this one may be older than the state remembers.
  if (same && (recent_.complete() || !progress_[series].taught || overlap_ == Overlap::all))
    return true;
  if (overlap_ == Overlap::all) return false;
  const bool opens = rounds_.rounds == 0 && !dated && recent_.ends_with(round);
  if (same || opens || (last_new_ && recent_.has_sequence(*last_new_, round))) {
    throw InputError(
        "{}: the state has learned a round with these numbers, but cannot tell which other rows "
        "are new. Keep one column of dates like 2024-03-01, oldest first. Or else: {}",
        table.place(table.line()), rows_remedy);
  }
  return false;
}

bool Repeats::is_old(const Table& table, std::size_t series, const std::optional<Date>& date,
                     const std::optional<Fingerprint>& round) {
  const Calendar& calendar = seen_->calendars[series];
  SeriesProgress& progress = progress_[series];
  if (overlap_ == Overlap::none || progress.taught) return false;
  if (overlap_ == Overlap::all) return progress.rounds < calendar.rounds();
  const bool known = rounds_.rounds < known_;
  if (!calendar.ordered() || !date) return known;
  const std::partial_ordering order = calendar.compare(*date);
  if (order == std::partial_ordering::unordered) {
    throw InputError("{}: the date is not written as those that the state has learned. {}",
                     table.place(table.line()), rows_remedy);
  }
  if (order < 0) progress.on_latest = 0;
  return order < 0 || (order == 0 && is_old_on_latest(table, series, round)) || known;
}

/// Where rounds share a date, the table may hold the rest of the latest one's.
bool Repeats::is_old_on_latest(const Table& table, std::size_t series,
                               const std::optional<Fingerprint>& round) {
  const Calendar& calendar = seen_->calendars[series];
  if (!calendar.shared() && calendar.rounds() > 1) return true;
  // A row that was corrected keeps its date and its hour.
  const bool corrected = round && recent_.has_labels(*round);
  std::optional<std::size_t>& passed = progress_[series].on_latest;
  if (!passed && round) {
    passed = calendar.start_of(round->hash);
    if (passed && calendar.shared() && !round->telling() && skipped_ == 0 && known_ == 0) {
      throw InputError(
          "{}: the state has learned a round like this one on this date, which may be by chance. "
          "{}",
          table.place(table.line()), rows_remedy);
    }
  }
  if (!passed || *passed >= calendar.rounds_on_latest()) return corrected;
  if (round) ++*passed;
  return true;
}

void Repeats::finish(const Table& table) {
  seen_->trim();
  if (skipped_ > 0) {
    note("{}: skipped {} that the state has learned or passed, up to line {}{}", table.source(),
         counted(skipped_, "round"), last_skipped_line_,
         overlap_ == Overlap::all ? "" : " (--rows new learns them anyway)");
  }
  if (unchecked_ > 0) {
    note("{}: its rows are taken to follow the {} that a program taught the state. {}",
         table.source(), counted(unchecked_, "round"), rows_remedy);
  }
  if (missed_ > 0) {
    note(
        "{}: at least {} of those came too late to be learned, after a later date; a new state "
        "would learn all",
        table.source(), missed_);
  }
  if (disorder_line_ > 0) {
    note(
        "{}: the dates are not in order, so from now on only its cells tell whether a row has been "
        "learned",
        table.place(disorder_line_));
  }
  if (rounds_.rounds == skipped_) return;
  std::vector<RowRange>& tables = seen_->tables;
  if (tables.size() >= SeenRows::most_tables) tables.erase(tables.begin());
  tables.push_back(rounds_);
}

}  // namespace bregot::command

#include "state/dates.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "options/values.hpp"
#include "table/numbers.hpp"

namespace bregot::command {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }

/// Removes the bytes at the front of `text` that pass `test`, and returns them.
template <class Test>
std::string_view take_while(std::string_view& text, Test test) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

/// From 1; 0 for another word.
double month_named(std::string_view word) {
  double number = 0;
  for (const std::string_view month :
       {"january", "february", "march", "april", "may", "june", "july", "august", "september",
        "october", "november", "december"}) {
    ++number;
    if (word.size() >= 3 && same_word(word, month.substr(0, word.size()))) return number;
  }
  return 0;
}

/// `text` starts like "9:30", and may go on with seconds, AM or PM, and a zone, which is ignored.
double read_time(std::string_view text) {
  std::array<double, 3> parts{};
  for (double& part : parts) {
    const auto number = take_while(text, [](char byte) { return is_digit(byte) || byte == '.'; });
    part = parse_finite(number).value_or(0);
    if (!text.starts_with(':')) break;
    text.remove_prefix(1);
  }
  const std::string_view half = trim(text).substr(0, 2);
  if (is_one_of(half, {"am", "pm"})) {
    parts[0] = std::fmod(parts[0], 12) + (same_word(half, "pm") ? 12 : 0);
  }
  return (parts[0] * 60 + parts[1]) * 60 + parts[2];
}

struct Field {
  double value = 0;
  bool year = false;   // It has four digits.
  bool month = false;  // It is a name.
};

/// Removes the day from the front of `text`, which leaves the time.
std::vector<Field> take_fields(std::string_view& text) {
  std::vector<Field> fields;
  while (!text.empty()) {
    const std::string_view before = text;
    if (const double month = month_named(take_while(text, is_letter)); month > 0) {
      fields.push_back({month, false, true});
    }
    if (text.size() < before.size()) continue;
    const std::string_view digits = take_while(text, is_digit);
    if (digits.empty()) {
      text.remove_prefix(1);
    } else if (text.starts_with(':')) {
      text = before;
      break;
    } else {
      fields.push_back({parse_finite(digits).value_or(0), digits.size() == 4});
    }
  }
  return fields;
}

/// Nothing if the fields cannot play these parts.
std::optional<Moment> moment(Field year, Field month, Field day, double second) {
  if (year.month || month.year || day.year || day.month || day.value > 31) return std::nullopt;
  if (year.value > (year.year ? 2999 : 99)) return std::nullopt;
  // Without a day, it may be a week.
  if (month.value > (day.value > 0 ? 12 : 53)) return std::nullopt;
  if (!year.year) year.value += year.value < 69 ? 2000 : 1900;
  return Moment{(year.value * 100 + month.value) * 100 + day.value, second};
}

bool is_compact(double number) { return number >= 19'000'101 && number <= 21'001'231; }

/// Row numbers and hours may start again in each table, and these do not.
bool is_date(double number, std::string_view column) {
  const auto names_date = [](std::string_view word) {
    return is_date_name(word) || same_word(word, "year");
  };
  return is_compact(number) || names_date(column) ||
         (number > 1000 && (names_date(column.substr(0, column.find_first_of(" _.("))) ||
                            names_date(column.substr(column.find_last_of(" _.") + 1))));
}

bool is_read(const std::optional<Moment>& moment) { return moment.has_value(); }

}  // namespace

bool is_date_name(std::string_view name) {
  return is_one_of(name, {"date", "datetime", "timestamp", "datum", "fecha", "ds", "dt", "ts"});
}

std::optional<Date> read_date(std::string_view cell, std::string_view column) {
  if (const double number = read_number(cell, Decimal::point); std::isfinite(number)) {
    if (!is_date(number, column)) return std::nullopt;
    Date date;
    (is_compact(number) ? date.front() : date.back()) = Moment{number};
    return date;
  }
  const std::vector<Field> fields = take_fields(cell);
  const double second = read_time(cell);
  const auto settles = [](const Field& field) { return field.year || field.month; };
  Date date;
  if (fields.size() == 2 && std::ranges::any_of(fields, settles)) {
    const bool year_first = fields[0].year || fields[1].month;
    const Field year = fields[year_first ? 0 : 1];
    // "Mar 24" may be a day, which would fall at the year's end.
    if (year.year) date[0] = moment(year, fields[year_first ? 1 : 0], {}, second);
  } else if (fields.size() == 3 || (fields.size() > 3 && fields[0].year)) {
    const double time = fields.size() > 3 ? fields[3].value * 3600 + second : second;
    date = {moment(fields[0], fields[1], fields[2], time),
            moment(fields[2], fields[1], fields[0], time),
            moment(fields[2], fields[0], fields[1], time)};
  }
  return std::ranges::any_of(date, is_read) ? std::optional(date) : std::nullopt;
}

bool Calendar::ordered() const { return std::ranges::any_of(latest_, is_read); }

std::partial_ordering Calendar::compare(const Date& date) const {
  auto order = std::partial_ordering::unordered;
  for (std::size_t reading = 0; reading < date.size(); ++reading) {
    if (!date[reading] || !latest_[reading]) continue;
    order = date[reading] <=> latest_[reading];
    if (order >= 0) break;
  }
  return order;
}

std::optional<std::size_t> Calendar::start_of(std::uint64_t hash) const {
  for (const auto& [first, before] : starts_) {
    if (first == hash) return before;
  }
  return std::nullopt;
}

void Calendar::add(const std::optional<Date>& date, std::uint64_t hash, bool first) {
  constexpr std::size_t most_starts = 100;
  const Date read = date.value_or(Date{});
  const std::partial_ordering order = compare(read);
  if (rounds_++ == 0) latest_ = read;
  if (order == 0) {
    shared_ = true;
    if (starts_.size() == most_starts) starts_.erase(starts_.begin() + 1);
    if (first) starts_.emplace_back(hash, on_latest_);
    ++on_latest_;
  } else if (order != std::partial_ordering::less) {
    starts_.assign(1, {hash, 0});
    on_latest_ = 1;
  }
  for (std::size_t reading = 0; reading < read.size(); ++reading) {
    const std::optional<Moment>& next = read[reading];
    std::optional<Moment>& latest = latest_[reading];
    // The hours may fall, as when summer time ends.
    latest = next && latest && next->day >= latest->day ? std::max(next, latest) : std::nullopt;
  }
}

}  // namespace bregot::command

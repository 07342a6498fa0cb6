#include "state/seen_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>

namespace bregot::command {
namespace {

// Three numbers of many digits, or 32 rounds of small counts.
constexpr std::size_t enough_evidence = 32;
constexpr std::size_t long_number = 11;

/// SplitMix64's finaliser. States hold its results, so it must not change.
std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t bits = (hash ^ value) + 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

std::uint64_t hash_of(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char byte : text) hash = mix(hash, static_cast<unsigned char>(byte));
  return hash;
}

}  // namespace

bool Fingerprint::telling() const { return evidence >= enough_evidence; }

bool RowShape::is_round(const Table& table) const { return !target || !table.missing(*target); }

Fingerprint RowShape::fingerprint(Table& table) const {
  Fingerprint print{.evidence = 1};
  for (const std::size_t column : numbers) {
    const double value = table.number(column);
    const bool missing = std::isnan(value);
    // Without the last bits, which a spreadsheet's 15 digits lose.
    const std::uint64_t bits = (std::bit_cast<std::uint64_t>(value + 0.0) + (1U << 23)) >> 24;
    print.hash = mix(print.hash, missing ? 1 : bits);
    if (print.evidence >= enough_evidence || missing) continue;
    const bool brief = std::abs(value) < 100 && std::round(100 * value) / 100 == value;
    if (!brief) print.evidence += long_number;
  }
  std::uint64_t label_sum = 0;
  for (const std::size_t column : labels) {
    label_sum += hash_of(table.cell(column));
    print.labelled = print.labelled || !table.cell(column).empty();
  }
  print.labels = label_sum;
  for (const std::size_t column : words) {
    const std::string_view cell = table.cell(column);
    const auto group = groups != nullptr ? groups->find(std::string(cell)) : std::nullopt;
    const std::uint64_t word =
        hash_of(group ? groups->names()[static_cast<std::size_t>(*group)] : cell);
    print.hash = mix(print.hash, word);
    print.labels = mix(print.labels, word);
  }
  print.numbers = print.hash;
  print.hash += label_sum;
  return print;
}

bool RowShape::fits(Table& table, const std::array<double, 3>& round) const {
  std::array<double, 3> own{target ? table.number(*target) : 0, HUGE_VAL, -HUGE_VAL};
  for (const std::size_t column : numbers) {
    if (column == target) continue;
    own[1] = std::min(own[1], table.number(column));
    own[2] = std::max(own[2], table.number(column));
  }
  const auto single = [](double x) { return static_cast<float>(x); };
  return std::ranges::equal(own, round, {}, single, single);
}

std::optional<Date> RowShape::date(const Table& table) const {
  for (const std::size_t column : labels) {
    if (auto found = read_date(table.cell(column), table.names()[column])) return found;
  }
  return std::nullopt;
}

void RowRange::add(const Fingerprint& round) {
  ++rounds;
  hash = mix(hash, round.hash);
  if (telling()) return;
  head_rounds = rounds;
  head_hash = hash;
  evidence += round.evidence;
}

bool RowRange::telling() const { return evidence >= enough_evidence; }

void SeenRows::add(const Fingerprint& round) {
  all.add(round);
  recent.emplace_back(round.numbers, round.labels);
  if (recent.size() >= 2 * most_recent) trim();
}

void SeenRows::trim() {
  if (recent.size() > most_recent) recent.erase(recent.begin(), recent.end() - most_recent);
}

bool SeenRows::dates_suffice() const {
  return std::ranges::all_of(calendars, [](const Calendar& calendar) {
    return calendar.rounds() == 0 || calendar.ordered();
  });
}

}  // namespace bregot::command

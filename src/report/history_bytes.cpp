// A history as bytes. Every number takes eight, the lowest first; docs/report.md has the layout.
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>

#include "src/core/require.hpp"
#include "src/report/history.hpp"

namespace bregot::report {
namespace {

using detail::require;

constexpr std::uint64_t magic = 0x7473'6968'7467'7262;  // "brgthist"
constexpr std::uint64_t version = 2;
constexpr std::size_t word = 8;
constexpr Index most_rounds = Index{1} << 60;

void require_sound(bool condition) { require(condition, "the report's history is damaged"); }

/// FNV-1a.
std::uint64_t checksum(std::span<const std::byte> bytes) {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const std::byte byte : bytes)
    hash = (hash ^ std::to_integer<unsigned>(byte)) * 0x100000001B3;
  return hash;
}

struct Writer {
  std::vector<std::byte> bytes;

  template <class Number>
  void number(Number value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    for (std::size_t i = 0; i < word; ++i) bytes.push_back(static_cast<std::byte>(bits >> (8 * i)));
  }
  void flag(bool value) { bytes.push_back(static_cast<std::byte>(value)); }
  void text(const std::string& value) {
    number(value.size());
    for (const char letter : value) bytes.push_back(static_cast<std::byte>(letter));
  }
  template <class List, class Visit>
  void list(const List& items, std::size_t /*most*/, const Visit& visit) {
    number(items.size());
    for (const auto& item : items) visit(item);
  }
};

struct Reader {
  std::span<const std::byte> rest;

  std::span<const std::byte> take(std::size_t count) {
    require_sound(count <= rest.size());
    return std::exchange(rest, rest.subspan(count)).first(count);
  }
  std::uint64_t next() {
    std::uint64_t bits = 0;
    const auto bytes = take(word);
    for (std::size_t i = 0; i < word; ++i)
      bits |= std::to_integer<std::uint64_t>(bytes[i]) << (8 * i);
    return bits;
  }
  template <class Number>
  void number(Number& value) {
    value = std::bit_cast<Number>(next());
  }
  void flag(bool& value) { value = take(1)[0] != std::byte{}; }
  void text(std::string& value) {
    for (const std::byte byte : take(next())) value += static_cast<char>(byte);
  }
  /// Grows as it reads, so a false count allocates nothing.
  template <class List, class Visit>
  void list(List& items, std::size_t most, const Visit& visit) {
    const std::uint64_t count = next();
    require_sound(count <= most);
    while (items.size() < count) visit(items.emplace_back());
  }
};

using Names = std::vector<std::pair<std::size_t, std::string>>;

/// What a run with intervals or a bias correction has beside the rest.
template <class Archive, class AnyHistory>
void transfer_calibration(Archive& archive, AnyHistory& history) {
  bool present =
      !history.levels.empty() || std::ranges::any_of(history.samples, [](const Sample& at) {
        return !std::isnan(at.uncorrected_loss);
      });
  archive.flag(present);
  if (!present) return;
  archive.list(history.levels, kept_intervals, [&](auto& level) { archive.number(level); });
  for (auto& sample : history.samples) {
    archive.number(sample.uncorrected_loss);
    for (auto& coverage : std::span(sample.coverage).first(history.levels.size())) {
      archive.number(coverage.rounds);
      archive.number(coverage.covered);
    }
  }
  archive.list(history.latest, kept_rounds, [&](auto& issued) {
    archive.number(issued.round);
    archive.text(issued.label);
    archive.number(issued.target);
    archive.number(issued.forecast);
    for (std::size_t k = 0; k < history.levels.size(); ++k) {
      archive.number(issued.lower.at(k));
      archive.number(issued.upper.at(k));
    }
  });
}

/// The layout, for both directions.
template <class Archive, class NameList, class Histories>
void transfer(Archive& archive, std::uint64_t its_version, NameList& names, Histories& histories) {
  const auto entry = [&](auto& each) {
    archive.number(each.learner);
    archive.number(each.value);
  };
  archive.list(names, SIZE_MAX, [&](auto& name) {
    archive.number(name.first);
    archive.text(name.second);
  });
  archive.list(histories, SIZE_MAX, [&](auto& history) {
    archive.text(history.name);
    archive.number(history.stride);
    archive.list(history.samples, most_samples + 1, [&](auto& sample) {
      auto& span = sample.span;
      for (auto* count : {&sample.round, &sample.learned, &span.played}) archive.number(*count);
      for (auto* figure : {&sample.loss, &sample.uniform_loss, &sample.regret, &sample.bound,
                           &span.mass, &span.effective, &span.spend, &span.most_spend}) {
        archive.number(*figure);
      }
      archive.flag(span.recorded);
      archive.text(sample.label);
      archive.list(sample.losses, kept_losses, entry);
      archive.list(span.weights, kept_weights, entry);
    });
    if (its_version > 1) transfer_calibration(archive, history);
  });
}

template <class Histories, class Visit>
void for_each_entry(Histories& histories, const Visit& visit) {
  for (auto& history : histories) {
    for (auto& sample : history.samples) {
      for (auto& entry : sample.losses) visit(entry);
      for (auto& entry : sample.span.weights) visit(entry);
    }
  }
}

void validate(const History& history) {
  require_sound(history.stride > 0 && history.stride <= most_rounds &&
                std::has_single_bit(static_cast<std::uint64_t>(history.stride)));
  Index before = -1;
  for (const Sample& sample : history.samples) {
    require_sound(sample.round > before && sample.round <= most_rounds && sample.learned >= 0 &&
                  sample.learned <= sample.round && sample.span.played >= 0 &&
                  sample.span.played <= sample.round - before);
    before = sample.round;
  }
  before = 0;
  for (const Issued& issued : history.latest) {
    require_sound(issued.round > before && issued.round <= most_rounds);
    before = issued.round;
  }
}

/// Each saved learner's place among `learners`.
std::unordered_map<std::size_t, std::size_t> match(const Names& saved,
                                                   std::span<const std::string> learners) {
  std::unordered_map<std::size_t, std::size_t> places;
  std::unordered_map<std::string_view, std::size_t> moved;
  for (const auto& [place, name] : saved) {
    if (learners.empty() || (place < learners.size() && learners[place] == name)) {
      places[place] = place;
    } else {
      moved[name] = place;
    }
  }
  for (std::size_t place = 0; place < learners.size() && !moved.empty(); ++place) {
    if (auto found = moved.extract(learners[place])) places[found.mapped()] = place;
  }
  if (!moved.empty()) {
    detail::refuse("the report's history has the learner '{}', which this report lacks",
                   moved.begin()->first);
  }
  return places;
}

template <class NameList>
std::vector<std::byte> write_all(const NameList& names, std::span<const History> histories) {
  Writer writer;
  writer.number(magic);
  writer.number(version);
  transfer(writer, version, names, histories);
  writer.number(checksum(writer.bytes));
  return std::move(writer.bytes);
}

std::pair<Names, std::vector<History>> read_all(std::span<const std::byte> bytes) {
  require(bytes.size() >= 3 * word && Reader{bytes}.next() == magic,
          "these bytes are not a report's history");
  Reader reader{bytes.first(bytes.size() - word)};
  require_sound(checksum(reader.rest) == Reader{bytes.last(word)}.next());
  reader.take(word);
  const std::uint64_t found = reader.next();
  require(found >= 1 && found <= version,
          "the report's history has version {}, but this bregot reads up to version {}", found,
          version);

  Names names;
  std::vector<History> histories;
  transfer(reader, found, names, histories);
  require_sound(reader.rest.empty());
  return {std::move(names), std::move(histories)};
}

}  // namespace

std::vector<std::byte> to_bytes(std::span<const History> histories,
                                std::span<const std::string> learners) {
  std::map<std::size_t, std::string> names;
  for_each_entry(histories, [&](const Entry& entry) { names[entry.learner]; });
  for (auto& [learner, name] : names) name = name_at(learners, learner);
  return write_all(names, histories);
}

std::vector<std::byte> relabelled(std::span<const std::byte> bytes,
                                  std::string (*change)(const std::string& label)) {
  auto [names, histories] = read_all(bytes);
  for (History& history : histories) {
    for (Sample& sample : history.samples) sample.label = change(sample.label);
    for (Issued& issued : history.latest) issued.label = change(issued.label);
  }
  return write_all(names, histories);
}

std::vector<History> from_bytes(std::span<const std::byte> bytes,
                                std::span<const std::string> learners) {
  auto [names, histories] = read_all(bytes);
  std::ranges::for_each(histories, validate);
  const auto places = match(names, learners);
  for_each_entry(histories, [&](Entry& entry) {
    const auto place = places.find(entry.learner);
    require_sound(place != places.end());
    entry.learner = place->second;
  });
  return std::move(histories);
}

}  // namespace bregot::report

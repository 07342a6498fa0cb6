#include "state/recent_hashes.hpp"

#include <bit>

namespace bregot::command {
namespace {

std::uint64_t in_turn(std::uint64_t first, std::uint64_t second) {
  return std::rotl(first, 1) ^ second;
}

}  // namespace

RecentHashes::RecentHashes(const SeenRows& seen)
    : complete_(seen.recent.size() >= seen.all.rounds + seen.elsewhere) {
  for (const auto& [numbers, labels] : seen.recent) {
    rows_.insert(in_turn(numbers, labels));
    labels_.insert(labels);
    if (numbers != last_) sequences_.insert(in_turn(last_, numbers));
    last_ = numbers;
  }
  if (labels_.size() < seen.recent.size()) labels_.clear();
}

bool RecentHashes::has_row(const Fingerprint& round) const {
  return round.labelled && round.telling() && rows_.contains(in_turn(round.numbers, round.labels));
}

bool RecentHashes::has_labels(const Fingerprint& round) const {
  return labels_.contains(round.labels);
}

bool RecentHashes::has_sequence(const Fingerprint& before, const Fingerprint& round) const {
  const Fingerprint both{.evidence = before.evidence + round.evidence};
  return both.telling() && sequences_.contains(in_turn(before.numbers, round.numbers));
}

bool RecentHashes::ends_with(const Fingerprint& round) const {
  return round.telling() && round.numbers == last_;
}

}  // namespace bregot::command

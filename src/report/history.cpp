#include "src/report/history.hpp"

#include <cmath>
#include <utility>

namespace bregot::report {
namespace {

void absorb(const Span& earlier, Span& span) {
  span.played += earlier.played;
  span.mass += earlier.mass;
  span.effective += earlier.effective;
  span.spend += earlier.spend;
  span.most_spend = std::fmax(span.most_spend, earlier.most_spend);
  span.recorded = span.recorded || earlier.recorded;

  std::vector<Entry> both = earlier.weights;
  for (const Entry& entry : span.weights) {
    const auto same = std::ranges::find(both, entry.learner, &Entry::learner);
    if (same == both.end()) {
      both.push_back(entry);
    } else {
      same->value += entry.value;
    }
  }
  span.weights =
      leading(both.size(), kept_weights, [&](std::size_t i) { return std::abs(both[i].value); });
  for (Entry& entry : span.weights) entry = both[entry.learner];
}

/// Merges each sample from `from` on into the next, unless it is on the stride, or an end of the
/// history or of a long gap in it.
void thin(std::vector<Sample>& samples, Index stride, std::size_t from) {
  std::size_t kept = from;
  for (std::size_t i = from; i < samples.size(); ++i) {
    Sample& sample = samples[i];
    const auto gap = [&](const Sample& start, const Sample& end) {
      return !end.span.recorded && end.round - start.round > stride;
    };
    if (i + 1 == samples.size() || sample.round % stride == 0 || gap(samples[kept - 1], sample) ||
        gap(sample, samples[i + 1])) {
      std::swap(samples[kept++], sample);
    } else {
      absorb(sample.span, samples[i + 1].span);
    }
  }
  samples.resize(kept);
}

}  // namespace

void History::resume(Sample now) {
  std::erase_if(samples, [&](const Sample& sample) { return sample.round > now.round; });
  // Another back end or precision may have rounded the total differently.
  if (!samples.empty() && samples.back().round == now.round &&
      std::abs(samples.back().loss - now.loss) > 1e-5 * std::abs(now.loss)) {
    samples.clear();
  }
  if (samples.size() < 2) stride = 1;
  std::erase_if(latest,
                [&](const Issued& old) { return samples.empty() || old.round > now.round; });
  add(std::move(now));
}

void History::add(Sample sample) {
  if (!samples.empty() && sample.round <= samples.back().round) return;
  samples.push_back(std::move(sample));
  if (samples.size() > 2) thin(samples, stride, samples.size() - 2);
  while (samples.size() > capacity + 1) thin(samples, stride *= 2, 1);
}

void History::add(Issued issued) {
  while (!latest.empty() && latest.back().round >= issued.round) latest.pop_back();
  const Index first = issued.round - kept_rounds + 1;
  latest.erase(latest.begin(), std::ranges::lower_bound(latest, first, {}, &Issued::round));
  latest.push_back(std::move(issued));
}

void History::chart_intervals(std::span<const double> all_levels) {
  std::vector<double> charted;
  for (const std::size_t k : charted_intervals(all_levels.size())) charted.push_back(all_levels[k]);
  if (std::exchange(levels, charted) == charted) return;
  latest.clear();
  for (Sample& sample : samples) sample.coverage = {};
}

double value_of(std::span<const Entry> entries, std::size_t learner, double absent) {
  const auto found = std::ranges::find(entries, learner, &Entry::learner);
  return found == entries.end() ? absent : found->value;
}

}  // namespace bregot::report

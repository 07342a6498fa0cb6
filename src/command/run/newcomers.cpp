#include "run/newcomers.hpp"

#include <optional>
#include <vector>

#include "bregot/rule_table.hpp"
#include "table/matching.hpp"
#include "table/misspelling.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

void refuse_misspellings(std::span<const std::string> joining, std::span<const std::string> absent,
                         const std::string& source, const std::string& state) {
  const std::vector<Spelling> spellings(absent.begin(), absent.end());
  for (const std::string& name : joining) {
    const Spelling spelling(name);
    for (std::size_t k = 0; k < absent.size(); ++k) {
      if (!spelling.resembles(spellings[k])) continue;
      throw InputError(
          "{0} has the new learner {1} and lacks {2} of {3}. If they are one, spell it {2}; if "
          "they "
          "are two, keep a column {2} with empty cells this once",
          source, quote(name), quote(absent[k]), state);
    }
  }
}

template <Precision Real>
Checkpoint grown(const Checkpoint& saved, SeriesSettings& model) {
  const Index known = saved.size();
  const Index all = std::ssize(model.learners);
  const auto newcomers_part = [&]<class T>(const std::vector<T>& values) {
    return std::ssize(values) == all ? std::vector(values.begin() + known, values.end())
                                     : std::vector<T>();
  };
  NewLearners added{newcomers_part(model.options.prior), newcomers_part(model.options.criteria),
                    settings_of(model.rule).cost, model.options.switching};
  for (std::optional<Cost>* cost : {&added.cost, &added.switching}) {
    if (*cost && (*cost)->targets() < all) cost->reset();
  }
  SeriesBatch<Real> batch(Context::cpu(), saved);
  batch.add_learners(newcomers_part(model.learners), added);
  if (std::ssize(model.options.prior) == known)
    model.options.prior = batch.settings().options.prior;
  return batch.checkpoint();
}

}  // namespace

LearnerColumns after_stored(std::span<const std::string> stored, const LearnerColumns& found,
                            const std::string& source, const std::string& state) {
  std::vector<std::optional<std::size_t>> places = match_names(stored, found.names);
  LearnerColumns all{.names = {},
                     .levels = found.levels,
                     .columns = {},
                     .by_level = found.by_level,
                     .has_points = found.has_points};
  std::vector<std::string> absent;
  std::vector<bool> taken(found.names.size());
  for (std::size_t learner = 0; learner < stored.size(); ++learner) {
    const std::optional<std::size_t> place = places[learner];
    if (place) taken[*place] = true;
    all.names.push_back(place ? found.names[*place] : absent.emplace_back(stored[learner]));
  }
  if (absent.size() == stored.size()) {
    throw InputError("{} has none of the learners of {}: {}. Is it another table?", source, state,
                     quote_all(absent));
  }
  for (std::size_t place = 0; place < taken.size(); ++place) {
    if (taken[place]) continue;
    places.emplace_back(place);
    all.names.push_back(found.names[place]);
  }
  for (std::size_t copy = 0; copy < found.copies(); ++copy) {
    for (const std::optional<std::size_t> place : places) {
      all.columns.push_back(place ? found.columns[copy * taken.size() + *place]
                                  : LearnerColumns::absent);
    }
  }

  const std::span joining = std::span(all.names).subspan(stored.size());
  refuse_misspellings(joining, absent, source, state);
  if (!joining.empty()) {
    note("{}: new to {}, and joining as if asleep so far: {}", source, state, quote_all(joining));
  }
  if (!absent.empty()) note("{}: without a column, and so asleep: {}", source, quote_all(absent));
  return all;
}

Checkpoint with_newcomers(const Checkpoint& saved, SeriesSettings& model) {
  return saved.single_precision() ? grown<float>(saved, model) : grown<double>(saved, model);
}

}  // namespace bregot::command

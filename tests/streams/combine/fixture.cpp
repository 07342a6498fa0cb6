#include "fixture.hpp"

#include <algorithm>
#include <sstream>

namespace combine_tests {

History history(std::uint64_t seed, const Shape& shape) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  const auto chance = [&](double share) {
    return shape.irregular && std::bernoulli_distribution(share)(random);
  };
  const auto below = [&](Index end) {
    return shape.irregular ? std::uniform_int_distribution<Index>(0, end - 1)(random) : 0;
  };
  History made;
  std::map<std::pair<Index, Index>, double> truth;
  for (Index series = 0; series < shape.series; ++series) {
    for (Index time = 0; time < shape.origins + shape.horizons; ++time) {
      const double value = truth[{series, time}] = std::pow(10, series % 4) * (20 + normal(random));
      Index known = time + below(3);
      for (; chance(0.4); known += 1 + below(9))
        made.outcomes.push_back(
            {"s" + std::to_string(series), time, known, value * (1 + 0.1 * normal(random))});
      if (!chance(0.05))
        made.outcomes.push_back({"s" + std::to_string(series), time, known, value});
    }
  }
  for (Index origin = 0; origin < shape.origins; ++origin) {
    if (origin > 0 && chance(0.1)) continue;
    const Index late =
        shape.irregular && origin < shape.origins / 3 ? 1 : 0;  // The last of each joins then.
    for (Index model = 0; model < shape.models - late; ++model) {
      if (model > 0 && chance(0.15)) continue;
      for (Index task = 0; task < (shape.series - late) * (shape.horizons - late); ++task) {
        if (model > 0 && chance(0.1)) continue;
        const Index series = task % (shape.series - late);
        const Index time = origin + 1 + task / (shape.series - late);
        const double scale = std::pow(10, series % 4);
        const double centre = truth[{series, time}] + scale *
                                                          (0.3 + 0.4 * static_cast<double>(model)) *
                                                          (normal(random) + 0.5);
        for (const double level : shape.levels) {
          const double value =
              centre + scale * (3 * level - 1.5 + (chance(0.05) ? 2 * normal(random) : 0));
          made.forecasts.push_back({origin, time, "s" + std::to_string(series),
                                    "m" + std::to_string(model), level, value});
        }
      }
    }
  }
  return made;
}

Forecasts origins(const Forecasts& forecasts, Index first, Index last) {
  return where(forecasts,
               [&](const Forecast& row) { return row.origin >= first && row.origin <= last; });
}

Outcomes known_by(const Outcomes& outcomes, Index origin) {
  return where(outcomes, [&](const Outcome& row) { return row.as_of <= origin; });
}

Issued origins(Issued issued, Index first, Index last) {
  std::erase_if(issued, [&](const auto& entry) {
    return std::get<0>(entry.first) < first || std::get<0>(entry.first) > last;
  });
  return issued;
}

template <class T>
void Table::add(const std::string& name, std::vector<T> values) {
  columns.push_back({name, std::span<const T>(
                               std::get<std::vector<T>>(values_.emplace_back(std::move(values))))});
}

template <class Row, class T>
void Table::add(const std::string& name, const std::vector<Row>& rows, T Row::* member) {
  std::vector<T> values(rows.size());
  std::ranges::transform(rows, values.begin(), member);
  add(name, std::move(values));
}

Table::Table(const Forecasts& forecasts) {
  add("origin", forecasts, &Forecast::origin);
  add("time", forecasts, &Forecast::time);
  add("series", forecasts, &Forecast::series);
  add("model", forecasts, &Forecast::model);
  add("level", forecasts, &Forecast::level);
  add("value", forecasts, &Forecast::value);
}

Table::Table(const Outcomes& outcomes) {
  add("series", outcomes, &Outcome::series);
  add("time", outcomes, &Outcome::time);
  add("as_of", outcomes, &Outcome::as_of);
  add("outcome", outcomes, &Outcome::value);
}

Table::Table(const Texts& lines) {
  std::vector<Texts> cells;
  for (const std::string& line : lines) {
    std::istringstream rest(line + ',');
    std::size_t column = 0;
    for (std::string cell; std::getline(rest, cell, ','); ++column) {
      cells.resize(std::max(cells.size(), column + 1));
      cells[column].push_back(cell);
    }
  }
  for (const Texts& column : cells) add(column.front(), Texts(column.begin() + 1, column.end()));
}

bool Result::notes(std::string_view words) const {
  return std::ranges::any_of(combination.notes, [&](const std::string& note) {
    return note.find(words) != std::string::npos;
  });
}

double Result::weight(const Forecasts& given, Index origin, const std::string& series,
                      const std::string& model) const {
  const bregot::CombinationWeights& weights = combination.weights;
  for (std::size_t k = 0; k < weights.rows.size(); ++k) {
    const Forecast& row = given.at(weights.rows[k]);
    if (row.origin == origin && row.series == series &&
        weights.names.at(weights.models[k]) == model)
      return weights.values[k];
  }
  return 0;
}

Result run(Combiner& job, const Forecasts& forecasts, const Outcomes& outcomes) {
  const Texts notes = outcomes.empty() ? Texts() : job.observe(Table(outcomes));
  Result result{{}, job.combine(Table(forecasts))};
  bregot::Combination& found = result.combination;
  found.notes.insert(found.notes.end(), notes.begin(), notes.end());
  for (std::size_t k = 0; k < found.rows.size(); ++k) {
    const Forecast& row = forecasts.at(found.rows[k]);
    const double level = found.levels.empty() ? row.level : found.levels[k];
    EXPECT_TRUE(
        result.issued
            .try_emplace({row.origin, row.series, row.time, level}, found.columns.at(0).values[k])
            .second);
  }
  return result;
}

Result run(const History& all, const bregot::CombinerOptions& options) {
  Combiner job = fresh(options);
  return run(job, all.forecasts, all.outcomes);
}

Combiner fresh(const bregot::CombinerOptions& options) {
  return Combiner(bregot::Context::cpu(), options);
}
std::string bytes_of(const Combiner& job) { return job.checkpoint().to_bytes(); }
Combiner reloaded(const Combiner& job) {
  return {bregot::Context::cpu(), bregot::Checkpoint::from_bytes(bytes_of(job))};
}

}  // namespace combine_tests

// Lays the issued forecasts out like the table that they came from.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "src/streams/combine/catalogue.hpp"
#include "src/streams/combine/round.hpp"

namespace bregot::combining {

/// What was issued at one origin, without what it was made from.
struct Issued {
  SharedVector<Target> tasks;
  SharedVector<Index> horizons;
  std::vector<Level> levels;
  std::vector<double> forecasts;  ///< [tasks, levels]; NaN at a level that a task lacks.
  std::vector<Key> series, models;
  SharedVector<double> weights;  ///< [series, models]

  explicit Issued(const Round& round);
};

class Output {
 public:
  explicit Output(const ForecastTable& table);

  /// In place of what the origin had.
  void put(const OriginRows& given, const Round& round);
  /// Adds the origins that only `other` has.
  void fill_from(Output&& other) { origins_.merge(other.origins_); }
  void remove(Tick origin) { origins_.erase(origin); }
  [[nodiscard]] bool has(Tick origin) const { return origins_.contains(origin); }

  void add_notes(std::vector<std::string>& notes) const;
  /// All but the notes.
  [[nodiscard]] Combination combination(const Catalogue& catalogue,
                                        const std::set<Key>& excluded) const;
  /// By origin. It leaves this empty.
  std::map<Tick, Issued> take_issued();

 private:
  /// A row of the table, with its place in `Issued::forecasts` or, if the table is wide, its task.
  using Cell = std::pair<Row, std::size_t>;

  struct Origin {
    Issued issued;
    std::vector<Cell> cells{};
    /// A row of each series, and its place in `issued.series`.
    std::vector<std::pair<Row, std::size_t>> series{};
  };

  /// The first of a series' tasks in `given`, and its place among the series that were issued.
  struct SeriesStart {
    Code rank, task, issued;
  };

  [[nodiscard]] std::vector<SeriesStart> series_by_name(const OriginRows& given,
                                                        const Issued& issued) const;
  static void add_wide_cells(const OriginRows& given, Origin& origin);
  void add_long_cells(const OriginRows& given, std::span<const SeriesStart> series,
                      Origin& origin) const;
  void write_wide(const std::set<Key>& excluded, Combination& found) const;
  void write_long(Combination& found) const;
  void write_end_rows(Combination& found) const;
  void write_end_columns(Combination& found) const;
  void write_weights(const Catalogue& catalogue, CombinationWeights& weights) const;

  const ForecastTable* table_;
  std::vector<Code> ranks_;  // Of the table's series, by their names.
  std::map<Tick, Origin> origins_;
};

}  // namespace bregot::combining

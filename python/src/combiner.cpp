// Keyed forecasts in long tables.

#include <nanobind/stl/tuple.h>

#include <bregot/combiner.hpp>
#include <list>

#include "binding.hpp"

namespace bregot::python {
namespace {

using Words = std::vector<std::string>;
template <class T>
using Cells = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Visits each option but the rule and the intervals, under its keyword.
template <class Options, class Visit>
void each_option(Options& options, const Visit& visit) {
  visit("trim", options.trim);
  visit("window", options.window);
  visit("lag", options.lag);
  visit("calibrate", options.calibrate);
  visit("name", options.name);
  visit("exclude", options.exclude);
  visit("since", options.since);
  visit("output_type", options.output_type);
  visit("time_format", options.time_format);
  auto& columns = options.columns;
  visit("origin", columns.origin);
  visit("time", columns.time);
  visit("series", columns.series);
  visit("model", columns.model);
  visit("value", columns.value);
  visit("level", columns.level);
  visit("horizon", columns.horizon);
  visit("outcome", columns.outcome);
  visit("outcome_time", columns.outcome_time);
  visit("as_of", columns.as_of);
  visit("ignore", columns.ignore);
}

CombinerOptions changed(CombinerOptions options, const nb::dict& given) {
  const Settings get(given);
  std::string rule(name_of(options.rule));
  get("rule", rule);
  options.rule = combining_rule(rule);
  if (const nb::object levels = get.find("interval"); !levels.is_none())
    options.intervals = nb::cast<std::vector<double>>(levels);
  each_option(options, get);
  return options;
}

nb::dict keywords_of(const CombinerOptions& options) {
  nb::dict keywords;
  keywords["rule"] = std::string(name_of(options.rule));
  keywords["interval"] = options.intervals;
  each_option(options, [&](const char* name, const auto& value) { keywords[name] = value; });
  return keywords;
}

/// Each role's columns, of which most roles have one or none.
nb::dict places_of(const TableLayout& layout) {
  nb::dict places;
  const auto put = [&](const char* role, const std::optional<std::size_t>& place) {
    places[role] = place ? std::vector{*place} : std::vector<std::size_t>();
  };
  put("origin", layout.origin);
  put("time", layout.time);
  put("model", layout.model);
  put("value", layout.value);
  put("level", layout.level);
  put("output_type", layout.output_type);
  put("horizon", layout.horizon);
  put("outcome", layout.outcome);
  put("as_of", layout.as_of);
  places["series"] = layout.series;
  places["models"] = layout.models;
  return places;
}

/// A column's name; its texts, or an array; whether that counts microseconds; its codes, or None.
using GivenColumn = std::tuple<std::string, nb::object, bool, nb::object>;

/// A view of the package's columns, which must outlive it.
class BorrowedTable {
 public:
  BorrowedTable(const nb::list& columns, nb::handle name_row) {
    for (const nb::handle given : columns) {
      const auto [name, values, instants, codes] = nb::cast<GivenColumn>(given);
      Column& column = table_.columns.emplace_back(Column{name, values_of(values, instants)});
      if (!codes.is_none()) column.codes = cells_of<std::int32_t>(codes);
    }
    table_.name_row = [labels = round_labels(name_row)](Index row) { return labels(row, 0); };
  }

  [[nodiscard]] const LongTable& table() const { return table_; }

 private:
  template <class T>
  static std::span<const T> cells_of(nb::handle array) {
    const auto cells = nb::cast<Cells<T>>(array, false);
    return {cells.data(), cells.size()};
  }

  decltype(Column::values) values_of(nb::handle values, bool instants) {
    if (nb::isinstance<nb::list>(values)) return texts_.emplace_back(nb::cast<Words>(values));
    if (Cells<double> reals; nb::try_cast(values, reals, false)) return cells_of<double>(values);
    const std::span wholes = cells_of<Index>(values);
    if (!instants) return wholes;
    static_assert(sizeof(Instant) == sizeof(Index));
    return std::span(reinterpret_cast<const Instant*>(wholes.data()), wholes.size());
  }

  std::list<Words> texts_;
  LongTable table_;
};

template <class Call>
auto without_gil(const Call& call) {
  const Unlocked unlocked;
  return call();
}

template <class T>
nb::object array_of(std::vector<T>& values) {
  return Block::of(std::move(values)).numpy();
}

nb::dict combine(Combiner& self, const nb::list& columns, nb::handle name_row) {
  const BorrowedTable given(columns, name_row);
  Combination found = without_gil([&] { return self.combine(given.table()); });
  nb::dict values;
  for (Combination::Values& column : found.columns)
    values[nb::cast(column.name)] = array_of(column.values);
  nb::dict blanks;
  for (auto& [column, rows] : found.blanks) blanks[nb::cast(column)] = array_of(rows);
  CombinationWeights& weights = found.weights;
  nb::dict fields;
  fields["name"] = found.name;
  fields["rows"] = array_of(found.rows);
  fields["columns"] = values;
  fields["levels"] = array_of(found.levels);
  fields["blanks"] = blanks;
  fields["weights"] = nb::make_tuple(array_of(weights.rows), array_of(weights.models),
                                     array_of(weights.values), weights.names);
  fields["notes"] = found.notes;
  return fields;
}

// Each record is a tuple of its members, in their order.

nb::tuple record_of(const CombinerScore::Rival& rival) {
  return nb::make_tuple(rival.name, rival.tasks, rival.loss, rival.relative);
}

nb::tuple record_of(const CombinerScore& score) {
  nb::list models;
  for (const auto& model : score.models) models.append(record_of(model));
  nb::list coverage;
  for (const auto& [percent, tasks, covered, width, interval_score] : score.coverage)
    coverage.append(nb::make_tuple(percent, tasks, covered, width, interval_score));
  return nb::make_tuple(score.horizon, score.tasks, score.loss, record_of(score.median),
                        record_of(score.mean), models, coverage);
}

nb::tuple record_of(const CombinerScores& scores) {
  nb::list by_horizon;
  for (const CombinerScore& score : scores.by_horizon) by_horizon.append(record_of(score));
  return nb::make_tuple(scores.metric, scores.origins, scores.series, scores.tasks,
                        record_of(scores.all), by_horizon);
}

}  // namespace

void bind_combiner(nb::module_& module) {
  module.def("table_layout", [](const Words& header, const nb::dict& options, bool forecasts) {
    const ColumnNames names = changed({}, options).columns;
    return places_of(forecasts ? forecast_layout(header, names) : outcome_layout(header, names));
  });
  nb::class_<Combiner>(module, "Combiner")
      .def_static(
          "make",
          [](const Context& context) { return without_gil([&] { return Combiner(context); }); },
          nb::keep_alive<0, 1>())
      .def_static(
          "resume",
          [](const Context& context, const Checkpoint& saved) {
            return without_gil([&] { return Combiner(context, saved); });
          },
          nb::keep_alive<0, 1>())
      .def("options", [](const Combiner& self) { return keywords_of(self.options()); })
      .def("set_options",
           [](Combiner& self, const nb::dict& given) {
             self.set_options(changed(self.options(), given));
           })
      .def("observe",
           [](Combiner& self, const nb::list& columns, nb::handle name_row) {
             const BorrowedTable given(columns, name_row);
             return without_gil([&] { return self.observe(given.table()); });
           })
      .def("combine", &combine)
      .def("scores",
           [](const Combiner& self) {
             return record_of(without_gil([&] { return self.scores(); }));
           })
      .def("report",
           [](const Combiner& self, const nb::dict& words) {
             const ReportText text = report_text(Settings(words));
             return without_gil([&] { return self.report(text); });
           })
      .def("checkpoint", &Combiner::checkpoint, nb::call_guard<Unlocked>());
}

}  // namespace bregot::python

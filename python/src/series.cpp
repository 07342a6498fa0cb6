// Named series.

#include <bregot/rule_table.hpp>
#include <bregot/series_batch.hpp>

#include "binding.hpp"

namespace bregot::python {
namespace {

using namespace nb::literals;
using Batch = Either<SeriesBatch>;
using Texts = std::vector<std::string>;

/// The trace's arrays; and for bad data the message, the statuses and their rows, or else None.
nb::tuple replay(const Batch& self, const Texts& names, Arg values, Arg targets, Arg awake,
                 bool exact, bool continues, bool forecasts, bool draws, bool weights,
                 bool intervals, bool corrections) {
  std::optional<RowError> bad;
  const std::array blocks = self([&]<class Real>(SeriesBatch<Real>& batch) {
    SeriesTrace<Real> trace;
    try {
      batch.replay({.names = names,
                    .values = values,
                    .targets = targets,
                    .awake = awake,
                    .matching = exact ? NameMatching::exact : NameMatching::same,
                    .continues = continues},
                   {.mixture_loss = true,
                    .forecasts = forecasts,
                    .draws = draws,
                    .weights = weights,
                    .intervals = intervals,
                    .corrections = corrections},
                   trace);
    } catch (const RowError& error) {
      bad = error;
    }
    return std::array{
        Block::of(std::move(trace.mixture_loss)), Block::of(std::move(trace.forecasts)),
        Block::of(std::move(trace.draws)),        Block::of(std::move(trace.weights)),
        Block::of(std::move(trace.lower)),        Block::of(std::move(trace.upper)),
        Block::of(std::move(trace.corrections))};
  });
  nb::list arrays;
  for (const Block& block : blocks) arrays.append(block.numpy());
  if (!bad) return nb::make_tuple(arrays, nb::none());
  return nb::make_tuple(arrays,
                        nb::make_tuple(bad->what(), to_python(bad->statuses()), bad->rows()));
}

nb::dict settings(const Batch& self) {
  const SeriesSettings found = self([](auto& batch) { return batch.settings(); });
  nb::dict fields = fields_of(found.options);
  fields["learners"] = found.learners;
  fields["variants"] = found.options.batch;
  fields["rule"] = std::string(rule_info(found.rule).name);
  return fields;
}

}  // namespace

void bind_series(nb::module_& module) {
  nb::class_<Batch>(module, "SeriesBatch")
      .def_static(
          "make",
          [](const Context& context, bool single, const Texts& learners, const std::string& name,
             const nb::dict& rule, const nb::dict& options) {
            const SeriesSettings given{learners, rule_of(name, Settings(rule)),
                                       options_of(Settings(options))};
            return Batch::make(single,
                               [&]<class Real>(Real) { return SeriesBatch<Real>(context, given); });
          },
          nb::keep_alive<0, 1>())
      .def_static("resume", &resume<SeriesBatch>, nb::keep_alive<0, 1>())
      .def("checkpoint",
           [](const Batch& self) { return self([](auto& batch) { return batch.checkpoint(); }); })
      .def("settings", &settings)
      .def("series",
           [](const Batch& self) {
             return self([](auto& batch) { return batch.series().names(); });
           })
      .def("history_warning",
           [](const Batch& self) {
             return self([](auto& batch) { return batch.history_warning(); });
           })
      .def("check_names",
           [](const Batch& self, const Texts& names) {
             self([&](auto& batch) { batch.check_names(names); });
           })
      .def("add_learners",
           [](const Batch& self, const Texts& names, const nb::dict& given) {
             const NewLearners added = new_learners_of(Settings(given));
             self([&](auto& batch) { batch.add_learners(names, added); });
           })
      .def("replay", &replay, "names"_a, "values"_a, maybe("targets"), maybe("awake"), "exact"_a,
           "continues"_a, "forecasts"_a, "draws"_a, "weights"_a, "intervals"_a, "corrections"_a)
      .def("weights",
           [](const Batch& self) {
             return self([](auto& batch) { return Block::of(batch.weights()); }).numpy();
           })
      .def("accounts", [](const Batch& self) {
        return fields_of(self([](auto& batch) { return batch.accounts(); }));
      });
}

}  // namespace bregot::python

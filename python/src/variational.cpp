// Variational learners and their report.

#include "binding.hpp"

namespace bregot::python {
namespace {

using namespace nb::literals;
using Linear = Either<VariationalLinear>;
using Model = Either<VariationalModel>;

Steps steps_of(const Settings& get) {
  std::string schedule;
  std::vector<double> numbers;
  bool damped = false;
  get("schedule", schedule);
  get("numbers", numbers);
  get("damped", damped);
  Steps steps;
  if (schedule == "constant") steps = Steps(numbers.at(0));
  if (schedule == "decaying") steps = Steps::decaying(numbers.at(0), numbers.at(1));
  if (schedule == "lipschitz") steps = Steps::lipschitz(numbers.at(0), numbers.at(1));
  if (schedule == "strongly_convex") steps = Steps::strongly_convex(numbers.at(0));
  return damped ? steps.damped() : steps;
}

std::vector<VariationalRule> rules_of(const std::vector<nb::dict>& given) {
  std::vector<VariationalRule> rules;
  for (const nb::dict& settings : given) {
    const Settings get(settings);
    std::string update;
    std::optional<double> radius;
    std::vector<double> box;
    get("update", update);
    get("radius", radius);
    get("box", box);
    VariationalRule& rule =
        rules.emplace_back(VariationalRule{parse_update(update), steps_of(get)});
    get("prior_scale", rule.prior_scale);
    get("forget", rule.forget);
    get("positive", rule.positive);
    if (radius) rule.constraint = Constraint::ball(*radius);
    if (!box.empty()) rule.constraint = Constraint::box(box.at(0), box.at(1));
  }
  return rules;
}

VariationalLinearOptions linear_options(const Settings& get) {
  VariationalLinearOptions options;
  get("loss", options.loss);
  get("standardize", options.standardize);
  get("intercept", options.intercept);
  get("allow_missing", options.allow_missing);
  get("full_covariance", options.full_covariance);
  get("sparse_entries", options.sparse_entries);
  return options;
}

VariationalModelOptions model_options(const Settings& get) {
  VariationalModelOptions options;
  get("samples", options.samples);
  get("seed", options.seed);
  get("first_id", options.first_id);
  get("centre", options.centre);
  return options;
}

nb::tuple fields_of(const VariationalAccount& account) {
  return nb::make_tuple(account.rounds, account.skipped_rounds, account.forecast_loss,
                        account.expected_loss, account.rate);
}

template <template <class> class Of, auto OptionsOf>
nb::class_<Either<Of>> bind_learner(nb::module_& module, const char* name) {
  using Held = Either<Of>;
  nb::class_<Held> type(module, name);
  bind_checkpoints(type);
  type.def_static(
          "make",
          [](const Context& context, bool single, Index size, const std::vector<nb::dict>& settings,
             const nb::dict& given) {
            const std::vector<VariationalRule> rules = rules_of(settings);
            const Settings get(given);
            auto options = OptionsOf(get);
            get("batch", options.batch);
            get("on_bad_data", options.on_bad_data);
            return Held::make(single, [&]<class Real>(Real) {
              return Of<Real>::batched(context, size, rules, options);
            });
          },
          nb::keep_alive<0, 1>())
      .def("posterior",
           [](const Held& self, Index problem) {
             Gaussian law = self([&](auto& it) { return it.posterior(problem); });
             return nb::make_tuple(
                 Block::of(std::move(law.mean)).numpy(), Block::of(std::move(law.stddev)).numpy(),
                 law.intercept, law.intercept_stddev, Block::of(std::move(law.covariance)).numpy(),
                 law.has_intervals, law.drifts);
           })
      .def("account",
           [](const Held& self, Index problem) {
             return fields_of(self([&](auto& it) { return it.account(problem); }));
           })
      .def("accounts", [](const Held& self) {
        nb::list all;
        for (const auto& account : self([](auto& it) { return it.accounts(); })) {
          all.append(fields_of(account));
        }
        return all;
      });
  return type;
}

void bind_linear(nb::module_& module) {
  bind_learner<VariationalLinear, linear_options>(module, "VariationalLinear")
      .def(
          "update",
          [](const Linear& self, Arg features, Arg offsets, Arg indices, Arg values, Arg targets) {
            self([&]<class Real>(VariationalLinear<Real>& model) {
              model.update(Rows<Real>{features, targets, {offsets, indices, values}});
            });
          },
          maybe("features"), maybe("offsets"), maybe("indices"), maybe("values"), maybe("targets"))
      .def(
          "run",
          [](const Linear& self, Arg features, Arg offsets, Arg indices, Arg values, Arg targets,
             Arg means, Arg variances, Arg losses, Arg weights, bool learn, FitReport* report,
             nb::handle labels) {
            const RoundLabels label = round_labels(labels);
            self([&]<class Real>(VariationalLinear<Real>& model) {
              const Rows<Real> rows{features, targets, {offsets, indices, values}, weights};
              const PredictionTrace<Real> trace{means, variances, losses};
              if (!learn) return model.predict(rows, trace);
              report ? report->replay(model, rows, trace, label) : model.replay(rows, trace);
            });
          },
          maybe("features"), maybe("offsets"), maybe("indices"), maybe("values"), maybe("targets"),
          "means"_a, "variances"_a, maybe("losses"), maybe("weights"), "learn"_a, maybe("report"),
          maybe("labels"));
}

void bind_fit_report(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<FitReport>(module, "FitReport")
      .def_static("make", [](Names runs) { return FitReport(std::move(runs)); })
      .def("html",
           [](const FitReport& report, const Linear& learner, Names features,
              const nb::dict& words) {
             const ReportText text = report_text(Settings(words));
             FitResults results{.features = std::move(features)};
             return learner([&](auto& model) {
               for (Index problem = 0; problem < model.batch(); ++problem) {
                 results.posteriors.push_back(model.posterior(problem));
               }
               return report.html(results, text);
             });
           })
      .def("save", [](const FitReport& report) { return to_python(report.save()); })
      .def("load", [](FitReport& report, const nb::bytes& saved) { report.load(span_of(saved)); });
}

}  // namespace

void bind_variational(nb::module_& module) {
  bind_fit_report(module);
  bind_linear(module);
  bind_learner<VariationalModel, model_options>(module, "VariationalModel")
      .def("draws",
           [](const Model& self, bool to_host) {
             return self([&](auto& model) { return Block::of(model.draws(), to_host); });
           })
      .def("update", [](const Model& self, Arg gradients) {
        self([&](auto& model) { model.update(gradients); });
      });
}

}  // namespace bregot::python

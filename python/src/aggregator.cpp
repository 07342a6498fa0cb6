// Aggregators, their report, learner sets and ensembles.

#include <bregot/ensemble.hpp>
#include <bregot/rule_table.hpp>

#include "binding.hpp"
#include "plain_rounds.hpp"

namespace bregot::python {

Rule rule_of(const std::string& name, const Settings& get) {
  RuleSettings settings;
  for (const std::string_view view : rule_info(name).settings) {
    const std::string setting(view);
    if (setting == "solver") {
      settings.solver = step_solver(get);
    } else if (get.find(setting.c_str()).is_none()) {
      continue;
    } else if (setting == "divergence") {
      get("divergence", settings.divergence);
    } else if (setting == "correction") {
      get("correction", settings.correction.emplace(),
          std::array<std::string_view, 2>{"none", "quadratic"});
    } else if (setting == "rate") {
      std::vector<double> rates;
      get("rate", rates);
      settings.rate = std::move(rates);
    } else if (setting == "cost") {
      settings.cost = nb::cast<Cost>(get.find("cost"));
    } else {
      get(setting.c_str(), settings.numbers[setting]);
    }
  }
  return make_rule(name, settings);
}

namespace {

std::optional<Cost> cost_if_given(const Settings& get, const char* name) {
  const nb::object cost = get.find(name);
  return cost.is_none() ? std::nullopt : std::optional(nb::cast<Cost>(cost));
}

}  // namespace

AggregatorOptions options_of(const Settings& get) {
  AggregatorOptions options;
  get("batch", options.batch);
  get("prior", options.prior);
  get("loss", options.loss);
  get("gradient", options.gradient);
  get("seed", options.seed);
  get("first_id", options.first_id);
  get("on_bad_data", options.on_bad_data);
  get("criteria", options.criteria);
  get("budget", options.budgets);
  get("bandit", options.bandit);
  get("average", options.average);
  get("delay", options.delay);
  get("block", options.block);
  get("levels", options.levels);
  get("allow_missing", options.allow_missing);
  get("intervals", options.intervals);
  get("debias", options.debias);
  get("calibrate", options.calibrate);
  options.switching = cost_if_given(get, "switching");
  return options;
}

NewLearners new_learners_of(const Settings& get) {
  NewLearners added;
  get("prior", added.prior);
  get("criteria", added.criteria);
  added.cost = cost_if_given(get, "cost");
  added.switching = cost_if_given(get, "switching");
  return added;
}

nb::dict fields_of(const AggregatorOptions& options) {
  nb::dict fields;
  const auto put = [&](const char* name, const std::vector<double>& values) {
    fields[name] = values.empty() ? nb::none() : nb::cast(values);
  };
  put("criteria", options.criteria);
  put("budget", options.budgets);
  put("levels", options.levels);
  put("intervals", options.intervals);
  fields["loss"] = options.loss ? nb::cast(options.loss->name()) : nb::none();
  fields["gradient"] = options.gradient;
  fields["bandit"] = options.bandit;
  fields["delay"] = options.delay;
  fields["block"] = options.block;
  fields["debias"] = options.debias;
  fields["calibrate"] = options.calibrate;
  return fields;
}

nb::dict fields_of(const Account& account) {
  nb::dict fields;
  const auto put = [&](const char* name, const auto& value) { fields[name] = value; };
  put("rounds", account.rounds);
  put("idle_rounds", account.idle_rounds);
  put("skipped_rounds", account.skipped_rounds);
  put("mixture_loss", account.mixture_loss);
  put("forecast_loss", account.forecast_loss);
  put("uniform_loss", account.uniform_loss);
  put("best_learner", account.best_learner);
  put("best_loss", account.best_loss);
  put("regret", account.regret);
  put("gap", account.gap);
  put("rate", account.rate);
  put("regret_bound", account.regret_bound);
  put("gap_bound", account.gap_bound);
  put("a_priori_bound", account.a_priori_bound);
  put("transport_residual", account.transport_residual);
  put("log_smoothing_mass", account.log_smoothing_mass);
  put("drawn_loss", account.drawn_loss);
  put("best_mixture_loss", account.best_mixture_loss);
  put("mixture_regret_bound", account.mixture_regret_bound);
  put("quantile_loss", account.quantile_loss);
  put("crps", account.crps);
  put("uncorrected_loss", account.uncorrected_loss);
  put("calibrated", account.calibrated);
  put("switches", account.switches);
  put("switching_cost", account.switching_cost);
  put("planned_switching_cost", account.planned_switching_cost);
  nb::list intervals;
  for (const IntervalAccount& one : account.intervals) {
    const auto rounds = static_cast<double>(one.rounds);
    intervals.append(nb::make_tuple(one.level, one.rounds, one.coverage(), one.width / rounds,
                                    one.score / rounds));
  }
  put("intervals", intervals);
  nb::dict set_aside;
  for (const auto& [learner, rounds] : account.set_aside) set_aside[nb::int_(learner)] = rounds;
  put("set_aside", set_aside);
  if (const auto& spent = account.spending) {
    put("spending", nb::make_tuple(spent->mean, spent->most, spent->drawn_mean, spent->drawn_most));
  }
  return fields;
}

nb::list fields_of(const std::vector<Account>& accounts) {
  nb::list all;
  for (const Account& account : accounts) all.append(fields_of(account));
  return all;
}

namespace {

using namespace nb::literals;
using Mix = Either<Aggregator>;
using Set = Either<LearnerSet>;

/// The settings of each rule, by its name.
nb::dict rule_table() {
  nb::dict table;
  for (const RuleInfo& rule : rules()) {
    table[std::string(rule.name).c_str()] =
        std::vector<std::string>(rule.settings.begin(), rule.settings.end());
  }
  return table;
}

void bind_mix(nb::module_& module) {
  module.def("rule_table", &rule_table);
  nb::class_<Mix> type(module, "Aggregator");
  bind_checkpoints(type);
  type.def_static(
          "make",
          [](const Context& context, bool single, Index learners, const std::string& name,
             const nb::dict& settings, const nb::dict& given) {
            const Rule rule = rule_of(name, Settings(settings));
            const AggregatorOptions options = options_of(Settings(given));
            return Mix::make(single, [&]<class Real>(Real) {
              return Aggregator<Real>(context, learners, rule, options);
            });
          },
          nb::keep_alive<0, 1>())
      .def(
          "weights",
          [](const Mix& self, Arg awake, Arg values, bool to_host) {
            return self([&](auto& mix) { return Block::of(mix.weights(awake, values), to_host); });
          },
          maybe("awake"), maybe("values"), "to_host"_a)
      .def(
          "draw",
          [](const Mix& self, Arg awake, Arg values, bool to_host) {
            return self([&](auto& mix) { return Block::of(mix.draw(awake, values), to_host); });
          },
          maybe("awake"), maybe("values"), "to_host"_a)
      .def(
          "forecast",
          [](const Mix& self, Arg values, Arg awake, Arg ahead, bool to_host) {
            return self(
                [&](auto& mix) { return Block::of(mix.forecast(values, awake, ahead), to_host); });
          },
          maybe("values"), maybe("awake"), maybe("ahead"), "to_host"_a)
      .def(
          "interval",
          [](const Mix& self, Arg values, Arg awake, Arg ahead) {
            return self([&](auto& mix) {
                     return Block::of(mix.interval(values, awake, ahead), true);
                   })
                .numpy();
          },
          maybe("values"), maybe("awake"), maybe("ahead"))
      .def(
          "predict",
          [](const Mix& self, Arg values, Arg awake, Arg mixtures, Arg lower, Arg upper,
             Arg corrections, Arg ahead) {
            self([&]<class Real>(Aggregator<Real>& mix) {
              mix.predict(values, ForecastOutput<Real>{mixtures, lower, upper, corrections}, awake,
                          ahead);
            });
          },
          "values"_a, maybe("awake"), maybe("mixtures"), maybe("lower"), maybe("upper"),
          maybe("corrections"), maybe("ahead"))
      .def("ranks_forecasts",
           [](const Mix& self) {
             return self([](auto& mix) { return rule_info(mix.rule()).traits.ranks_forecasts; });
           })
      .def("records_bad_data",
           [](const Mix& self) {
             return self([](auto& mix) { return mix.options().on_bad_data == OnBadData::record; });
           })
      .def("averaged_weights",
           [](const Mix& self, bool to_host) {
             return self([&](auto& mix) { return Block::of(mix.averaged_weights(), to_host); });
           })
      .def("allow_missing",
           [](const Mix& self, bool allowed) {
             self([=](auto& mix) { mix.allow_missing(allowed); });
           })
      .def("add_learners",
           [](const Mix& self, Index count, const nb::dict& given) {
             const NewLearners added = new_learners_of(Settings(given));
             self([&](auto& mix) { mix.add_learners(count, added); });
           })
      .def("add_problems",
           [](const Mix& self, Index count, const nb::dict& given) {
             const Settings get(given);
             NewProblems added;
             get("prior", added.prior);
             get("budget", added.budgets);
             get("rate", added.rates);
             self([&](auto& mix) { mix.add_problems(count, added); });
           })
      .def("rule_name",
           [](const Mix& self) {
             return self([](auto& mix) { return std::string(rule_info(mix.rule()).name); });
           })
      .def("try_forecast", &try_forecast, maybe("values"))
      .def("try_interval", &try_interval, maybe("values"))
      .def("try_update", &try_update, maybe("values"), maybe("target"))
      .def(
          "update",
          [](const Mix& self, Arg values, Arg targets, Arg awake, Arg drawn, Arg lengths,
             Arg learner) {
            self([&]<class Real>(Aggregator<Real>& mix) {
              mix.update(Feedback<Real>{values, targets, awake, drawn, lengths, learner});
            });
          },
          maybe("values"), maybe("targets"), maybe("awake"), maybe("drawn"), maybe("lengths"),
          maybe("learner"))
      .def(
          "replay",
          [](const Mix& self, Arg values, Arg targets, Arg awake, Arg drawn, Arg mixture_loss,
             Arg forecasts, Arg draws, Arg weights, Arg lower, Arg upper, Arg corrections,
             Arg lengths, Report* report, nb::handle labels) {
            const RoundLabels label = round_labels(labels);
            self([&]<class Real>(Aggregator<Real>& mix) {
              const Feedback<Real> rounds{values, targets, awake, drawn, lengths};
              const Trace<Real> trace{mixture_loss, forecasts, draws,      weights,
                                      lower,        upper,     corrections};
              report ? report->replay(mix, rounds, trace, label) : mix.replay(rounds, trace);
            });
          },
          maybe("values"), maybe("targets"), maybe("awake"), maybe("drawn"), maybe("mixture_loss"),
          maybe("forecasts"), maybe("draws"), maybe("weights"), maybe("lower"), maybe("upper"),
          maybe("corrections"), maybe("lengths"), maybe("report"), maybe("labels"))
      .def("options",
           [](const Mix& self) { return fields_of(self([](auto& mix) { return mix.options(); })); })
      .def("account",
           [](const Mix& self, Index problem) {
             return fields_of(self([&](auto& mix) { return mix.account(problem); }));
           })
      .def(
          "accounts",
          [](const Mix& self) { return fields_of(self([](auto& mix) { return mix.accounts(); })); })
      .def("learner_losses", [](const Mix& self, Index problem) {
        return Block::of(self([&](auto& mix) { return mix.learner_losses(problem); })).numpy();
      });
}

void bind_report(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<Report>(module, "Report")
      .def_static("make",
                  [](const nb::dict& options, Names learners, Names runs) {
                    return Report(options_of(Settings(options)), std::move(learners),
                                  std::move(runs));
                  })
      .def("follow",
           [](Report& report, const Mix& mixer, const Names& learners, const Names& runs) {
             mixer([&](auto& mix) { report.follow(mix, learners, runs); });
           })
      .def("html",
           [](Report& report, const Mix& mixer, const nb::dict& words) {
             const ReportText text = report_text(Settings(words));
             return mixer([&](auto& mix) { return report.html(mix, text); });
           })
      .def("save",
           [](Report& report, const Mix& mixer) {
             return to_python(mixer([&](auto& mix) { return report.save(mix); }));
           })
      .def("load", [](Report& report, const nb::bytes& saved) { report.load(span_of(saved)); });
}

Set make_set(const Context& context, bool single, const std::string& kind, const nb::dict& given) {
  const Settings get(given);
  PriorDraws prior;
  get("learners", prior.learners);
  get("features", prior.features);
  get("classes", prior.classes);
  get("intercept", prior.intercept);
  get("link", prior.link, std::array<std::string_view, 3>{"identity", "logistic", "exp"});
  get("law", prior.law, std::array<std::string_view, 3>{"gaussian", "cauchy", "uniform"});
  get("scale", prior.scale);
  get("centre", prior.centre);
  get("seed", prior.seed);
  const auto array = [&](const char* name) { return nb::cast<Argument>(get.find(name)); };
  const Argument coefficients = array("coefficients");
  const Argument intercepts = array("intercepts");
  const Argument offsets = array("offsets");
  const Argument indices = array("indices");
  const Argument thresholds = array("thresholds");
  const Argument below = array("below");
  const Argument above = array("above");
  return Set::make(single, [&]<class Real>(Real) {
    using Made = LearnerSet<Real>;
    if (kind == "linear") return Made::linear(context, {coefficients, intercepts, prior.link});
    if (kind == "multiclass") return Made::multiclass(context, {coefficients, intercepts});
    if (kind == "draws") return Made::draws(context, prior);
    if (kind == "stumps") {
      return Made::stumps(context, {prior.features, indices, thresholds, below, above});
    }
    return Made::sparse(context,
                        {prior.features, offsets, indices, coefficients, intercepts, prior.link});
  });
}

void bind_set(nb::module_& module) {
  nb::class_<Set>(module, "LearnerSet")
      .def_static("make", &make_set, nb::keep_alive<0, 1>())
      .def("sizes",
           [](const Set& self) {
             return self([](auto& set) {
               return std::vector{set.learners(), set.features(), set.classes()};
             });
           })
      .def("criteria",
           [](const Set& self) {
             return Block::of(self([](auto& set) { return set.criteria(); })).numpy();
           })
      .def("parameters",
           [](const Set& self, Index first, Index count) {
             return self([&]<class Real>(LearnerSet<Real>& set) {
                      std::vector<Real> all;
                      for (Index i = 0; i < count; ++i) {
                        const std::vector<Real> one = set.parameters(first + i);
                        all.insert(all.end(), one.begin(), one.end());
                      }
                      return Block::of(std::move(all));
                    })
                 .numpy();
           })
      .def("evaluate", [](const Set& self, Arg features, Arg forecasts) {
        self([&](auto& set) { set.evaluate(features, forecasts); });
      });
}

/// Takes over the aggregator, and leaves `mixer` pointing at it in its new place.
Either<Ensemble> make_ensemble(const Set& learners, Mix& mixer) {
  return learners([&]<class Real>(LearnerSet<Real>& set) {
    auto& mix = std::get<std::shared_ptr<Aggregator<Real>>>(mixer.held);
    const auto ensemble = std::make_shared<Ensemble<Real>>(set, std::move(*mix));
    mix = {ensemble, &ensemble->aggregator()};
    return Either<Ensemble>{ensemble};
  });
}

void bind_ensemble(nb::module_& module) {
  using Held = Either<Ensemble>;
  nb::class_<Held>(module, "Ensemble")
      .def_static("make", &make_ensemble, nb::keep_alive<0, 1>())
      .def("forecast",
           [](const Held& self, Arg features, bool to_host) {
             return self([&](auto& it) { return Block::of(it.forecast(features), to_host); });
           })
      .def("probabilities",
           [](const Held& self, Arg features, bool to_host) {
             return self([&](auto& it) { return Block::of(it.probabilities(features), to_host); });
           })
      .def("quantiles",
           [](const Held& self, Arg features, Arg levels, bool to_host) {
             return self([&](auto& it) {
               return Block::of(it.quantiles(features, levels.span()), to_host);
             });
           })
      .def("predict", [](const Held& self, Arg features,
                         Arg mixtures) { self([&](auto& it) { it.predict(features, mixtures); }); })
      .def("posterior_mean",
           [](const Held& self, bool to_host) {
             return self([&](auto& it) { return Block::of(it.posterior_mean(), to_host); });
           })
      .def("effective_sample_size",
           [](const Held& self, bool to_host) {
             return self([&](auto& it) { return Block::of(it.effective_sample_size(), to_host); });
           })
      .def(
          "update",
          [](const Held& self, Arg features, Arg targets) {
            self([&]<class Real>(Ensemble<Real>& it) {
              it.update(Examples<Real>{features, targets});
            });
          },
          maybe("features"), maybe("targets"))
      .def(
          "replay",
          [](const Held& self, Arg features, Arg targets, Arg mixture_loss, Arg forecasts,
             Arg draws, Arg weights) {
            self([&](auto& it) {
              it.replay({features, targets}, {mixture_loss, forecasts, draws, weights});
            });
          },
          maybe("features"), maybe("targets"), maybe("mixture_loss"), maybe("forecasts"),
          maybe("draws"), maybe("weights"));
}

}  // namespace

void bind_aggregator(nb::module_& module) {
  bind_mix(module);
  bind_report(module);
  bind_set(module);
  bind_ensemble(module);
}

}  // namespace bregot::python

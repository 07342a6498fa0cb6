// What solves one problem and learns nothing: the normaliser, transport, the Bregman step, priors,
// bounds and oracles.

#include <algorithm>
#include <bregot/bregman_step.hpp>
#include <bregot/normaliser.hpp>
#include <bregot/oracle.hpp>
#include <bregot/pac_bayes.hpp>
#include <bregot/priors.hpp>
#include <bregot/sinkhorn.hpp>

#include "binding.hpp"

namespace bregot::python {

StepSolver step_solver(const Settings& get) {
  StepSolver solver;
  get("method", solver.method, step_methods);
  get("tolerance", solver.tolerance);
  get("max_iterations", solver.max_iterations);
  return solver;
}

namespace {

using namespace nb::literals;

nb::object numpy(std::vector<double> values) { return Block::of(std::move(values)).numpy(); }

void bind_normaliser(nb::module_& module) {
  using Held = Either<Normaliser>;
  nb::class_<Held> type(module, "Normaliser");
  bind_statuses(type);
  type.def_static(
          "make",
          [](const Context& context, bool single, Index rows, Index learners,
             const nb::dict& given) {
            const Settings get(given);
            NormaliserOptions options;
            get("divergence", options.divergence);
            get("reference", options.reference);
            get("method", options.method, std::array<std::string_view, 2>{"auto", "bisection"});
            get("on_bad_data", options.on_bad_data);
            return Held::make(single, [&]<class Real>(Real) {
              return Normaliser<Real>(context, rows, learners, options);
            });
          },
          nb::keep_alive<0, 1>())
      .def(
          "solve",
          [](const Held& self, Arg scores, Arg weights, Arg constants) {
            self([&](auto& normaliser) { normaliser.solve(scores, weights, constants); });
          },
          "scores"_a, "weights"_a, maybe("constants"));
}

Cost make_cost(const std::string& name, Arg values, Arg sources) {
  const Unlocked unlocked;
  if (name == "absolute") return absolute_cost(values, sources);
  if (name == "increase") return increase_cost(values, sources);
  if (name == "signed") return signed_cost(values, sources);
  if (name == "squared") return squared_cost(values, sources);
  if (values.holds<float>()) return matrix_cost(View<const float>(values));
  return matrix_cost(View<const double>(values));
}

Cost copy_table(const Context& context, Arg table) {
  const Unlocked unlocked;
  if (table.holds<float>()) return matrix_cost(context, View<const float>(table));
  return matrix_cost(context, View<const double>(table));
}

/// Row by row.
nb::object entries_of(const Cost& cost) {
  std::vector<double> entries(static_cast<std::size_t>(cost.targets() * cost.sources()));
  Index k = 0;
  for (double& entry : entries) {
    entry = cost(k / cost.sources(), k % cost.sources());
    ++k;
  }
  return numpy(std::move(entries));
}

/// What Sinkhorn and the transport step have in common.
template <template <class> class Of, class OptionsOf>
nb::class_<Either<Of>> bind_solver(nb::module_& module, const char* name, OptionsOf options_of) {
  using Held = Either<Of>;
  nb::class_<Held> type(module, name);
  type.def_static(
          "make",
          [=](const Context& context, bool single, const Cost& cost, const nb::dict& given) {
            const Settings get(given);
            auto options = options_of(get);
            get("alpha", options.alpha);
            get("batch", options.batch);
            get("on_bad_data", options.on_bad_data);
            return Held::make(single,
                              [&]<class Real>(Real) { return Of<Real>(context, cost, options); });
          },
          nb::keep_alive<0, 1>())
      .def("alpha", [](const Held& self) { return self([](auto& it) { return it.alpha(); }); })
      .def("check", [](const Held& self) { self([](auto& it) { it.check(); }); });
  return type;
}

void bind_sinkhorn(nb::module_& module) {
  using Held = Either<Sinkhorn>;
  const auto options_of = [](const Settings& get) {
    SinkhornOptions options;
    get("tolerance", options.tolerance);
    get("max_iterations", options.max_iterations);
    get("anneal", options.anneal);
    get("accelerate", options.accelerate);
    return options;
  };
  bind_solver<Sinkhorn>(module, "Sinkhorn", options_of)
      .def(
          "solve",
          [](const Held& self, Arg target, Arg source, Arg start, Arg value, Arg f, Arg g,
             Arg plan) {
            nb::list found;
            for (const SinkhornReport& report : self([&](auto& it) {
                   it.solve({target, source, start}, {value, f, g, plan});
                   return it.reports();
                 })) {
              found.append(
                  nb::make_tuple(report.marginal_error, report.iterations, report.converged));
            }
            return found;
          },
          maybe("target"), maybe("source"), maybe("start"), "value"_a, "f"_a, "g"_a, maybe("plan"))
      .def("divergence", [](const Held& self, Arg rho, Arg pi,
                            Arg value) { self([&](auto& it) { it.divergence(rho, pi, value); }); })
      .def("bregman", [](const Held& self, Arg rho, Arg pi, Arg anchor, Arg value) {
        self([&](auto& it) { it.bregman(rho, pi, anchor, value); });
      });
}

void bind_transport_step(nb::module_& module) {
  using Held = Either<TransportStep>;
  const auto options_of = [](const Settings& get) {
    return TransportStepOptions{.solver = step_solver(get)};
  };
  bind_solver<TransportStep>(module, "TransportStep", options_of)
      .def(
          "solve",
          [](const Held& self, Arg losses, Arg prior, Arg start, Arg weights, Arg value) {
            nb::list found;
            for (const StepReport& report : self([&](auto& it) {
                   it.solve({losses, prior, start}, weights, value);
                   return it.reports();
                 })) {
              const std::string method(step_methods.at(static_cast<std::size_t>(report.method)));
              found.append(nb::make_tuple(report.gap, report.iterations, method, report.converged));
            }
            return found;
          },
          maybe("losses"), maybe("prior"), maybe("start"), "weights"_a, "value"_a)
      .def("smooth", [](const Held& self, Arg weights, Arg smoothed, Arg log_mass) {
        self([&](auto& it) { it.smooth(weights, smoothed, log_mass); });
      });
}

/// The GIL is kept, since the potential is Python's.
nb::tuple solve_bregman_step(nb::handle value, nb::handle gradient, const nb::dict& given) {
  const Settings get(given);
  const auto array = [&](const char* name) { return nb::cast<Argument>(get.find(name)).span(); };
  BregmanProblem problem{array("losses"), array("prior"), 1, array("start"), array("criteria")};
  BregmanOptions options;
  get("rate", problem.rate);
  get("budget", problem.budget);
  get("tolerance", options.tolerance);
  get("max_iterations", options.max_iterations);
  const auto at = [](nb::handle function, std::span<const double> weights) {
    return function(numpy({weights.begin(), weights.end()}));
  };
  const Potential potential{
      [&](std::span<const double> weights) { return nb::cast<double>(at(value, weights)); },
      [&](std::span<const double> weights, std::span<double> slopes) {
        const nb::object kept = at(gradient, weights);
        const std::span found = nb::cast<Argument>(kept).span();
        if (found.size() != slopes.size()) {
          throw ArgumentError("gradient: it gave " + std::to_string(found.size()) + " values for " +
                              std::to_string(slopes.size()) + " weights");
        }
        std::ranges::copy(found, slopes.begin());
      }};
  BregmanResult found = bregman_step(potential, problem, options);
  return nb::make_tuple(numpy(std::move(found.weights)), found.value, found.gap, found.iterations,
                        found.converged);
}

/// It borrows the arrays in `given`.
LossSample sample_of(const nb::dict& given) {
  const Settings get(given);
  LossSample sample{.total_losses = nb::cast<Argument>(get.find("total_losses")).span(),
                    .prior = nb::cast<Argument>(get.find("prior")).span()};
  get("size", sample.size);
  get("delta", sample.delta);
  get("lowest_loss", sample.lowest_loss);
  get("highest_loss", sample.highest_loss);
  return sample;
}

void bind_priors_and_bounds(nb::module_& module) {
  module.def("tradeoff_prior", [](Arg errors, Arg criteria, double eta) {
    return numpy(tradeoff_prior(errors.span(), criteria.span(), eta));
  });
  module.def("budget_prior", [](Arg errors, Arg criteria, double budget) {
    return numpy(budget_prior(errors.span(), criteria.span(), budget));
  });
  module.def("occam_bound", [](const nb::dict& sample, Index learner) {
    return occam_bound(sample_of(sample), learner);
  });
  module.def("occam_learner",
             [](const nb::dict& sample) { return occam_learner(sample_of(sample)); });
  module.def(
      "pac_bayes_bound",
      [](const nb::dict& sample, Arg posterior, std::optional<double> rate) {
        return pac_bayes_bound(sample_of(sample), posterior.span(), rate);
      },
      "sample"_a, "posterior"_a, maybe("rate"));
  module.def(
      "gibbs_posterior",
      [](const nb::dict& given, std::optional<double> rate) {
        const LossSample sample = sample_of(given);
        return numpy([&] {
          const Unlocked unlocked;
          return gibbs_posterior(sample, rate);
        }());
      },
      "sample"_a, maybe("rate"));
}

nb::dict find_oracle(const std::string& kind, Arg values, Arg targets, Arg awake,
                     const nb::dict& given) {
  const Settings get(given);
  History history{values, targets, awake};
  Index switches = 0;
  get("loss", history.loss);
  get("switches", switches);
  Oracle oracle = [&] {
    const Unlocked unlocked;
    if (kind == "convex") return best_convex_mixture(history);
    if (kind == "linear") return best_linear_mixture(history);
    return kind == "path" ? best_path(history, switches) : best_learner(history);
  }();
  nb::list path;
  for (const Segment& part : oracle.path) {
    path.append(nb::make_tuple(part.first_round, part.rounds, part.learner));
  }
  nb::dict fields;
  fields["loss"] = oracle.loss;
  fields["gap"] = oracle.gap;
  fields["converged"] = oracle.converged;
  fields["weights"] = numpy(std::move(oracle.weights));
  fields["path"] = path;
  fields["losses_by_switches"] = numpy(std::move(oracle.losses_by_switches));
  fields["round_losses"] = numpy(std::move(oracle.round_losses));
  fields["forecasts"] = numpy(std::move(oracle.forecasts));
  fields["best_learner"] = oracle.best_learner;
  fields["learner_losses"] = numpy(std::move(oracle.learner_losses));
  return fields;
}

}  // namespace

void bind_solvers(nb::module_& module) {
  nb::class_<Cost>(module, "Cost")
      .def_static("make", &make_cost, "name"_a, "values"_a, maybe("sources"))
      .def_static("copy_table", &copy_table, nb::keep_alive<0, 1>())
      .def("entries", &entries_of)
      .def("targets", &Cost::targets)
      .def("sources", &Cost::sources)
      .def("at", &Cost::operator())
      .def("range", &Cost::range)
      .def("default_alpha", &Cost::default_alpha);
  bind_normaliser(module);
  bind_sinkhorn(module);
  bind_transport_step(module);
  bind_priors_and_bounds(module);
  module.def("bregman_step", &solve_bregman_step);
  module.def("oracle", &find_oracle, "kind"_a, "values"_a, maybe("targets"), maybe("awake"),
             "settings"_a);
}

}  // namespace bregot::python

// The trainable layers, for bregot.torch and bregot.jax.

#include <bregot/layers.hpp>

#include "binding.hpp"

namespace bregot::python {
namespace {

using namespace nb::literals;

void bind_normaliser_layer(nb::module_& module) {
  using Held = Either<NormaliserLayer>;
  nb::class_<Held>(module, "NormaliserLayer")
      .def_static(
          "make",
          [](const Context& context, bool single, const std::string& divergence, bool entmax,
             Index ignored) {
            const NormaliserLayerOptions options{Divergence::parse(divergence), entmax, ignored};
            return Held::make(
                single, [&]<class Real>(Real) { return NormaliserLayer<Real>(context, options); });
          },
          nb::keep_alive<0, 1>())
      .def(
          "forward",
          [](const Held& self, Arg scores, Arg reference, Arg exponents, Arg weights) {
            self([&](auto& it) { it.forward(scores, {reference, exponents}, weights); });
          },
          "scores"_a, maybe("reference"), maybe("exponents"), "weights"_a)
      .def(
          "loss",
          [](const Held& self, Arg scores, Arg reference, Arg exponents, Arg targets, Arg losses,
             Arg weights) {
            self([&](auto& it) {
              it.forward(scores, {reference, exponents}, weights);
              it.loss(scores, weights, {reference, exponents}, targets, losses);
            });
          },
          "scores"_a, maybe("reference"), maybe("exponents"), "targets"_a, "losses"_a, "weights"_a)
      .def(
          "backward",
          [](const Held& self, Arg weights, Arg cotangents, Arg reference, Arg exponents,
             Arg to_scores, Arg to_reference, Arg to_exponents) {
            self([&](auto& it) {
              it.backward(weights, {reference, exponents}, cotangents,
                          {to_scores, to_reference, to_exponents});
            });
          },
          "weights"_a, "cotangents"_a, maybe("reference"), maybe("exponents"), "to_scores"_a,
          maybe("to_reference"), maybe("to_exponents"))
      .def(
          "loss_backward",
          [](const Held& self, Arg weights, Arg cotangents, Arg reference, Arg exponents,
             Arg targets, Arg to_scores, Arg to_reference, Arg to_exponents) {
            self([&](auto& it) {
              it.loss_backward(weights, {reference, exponents}, targets, cotangents,
                               {to_scores, to_reference, to_exponents});
            });
          },
          "weights"_a, "cotangents"_a, maybe("reference"), maybe("exponents"), "targets"_a,
          "to_scores"_a, maybe("to_reference"), maybe("to_exponents"));
}

void bind_sinkhorn_layer(nb::module_& module) {
  using Held = Either<SinkhornLayer>;
  nb::class_<Held>(module, "SinkhornLayer")
      .def_static(
          "make",
          [](const Context& context, bool single, double alpha, bool debiased,
             std::optional<double> tolerance, Index max_iterations) {
            const SinkhornLayerOptions options{alpha, debiased, tolerance, max_iterations};
            return Held::make(
                single, [&]<class Real>(Real) { return SinkhornLayer<Real>(context, options); });
          },
          "context"_a, "single"_a, "alpha"_a, "debiased"_a, maybe("tolerance"), "max_iterations"_a,
          nb::keep_alive<0, 1>())
      .def(
          "forward",
          [](const Held& self, Arg cost, Arg x, Arg y, Arg target, Arg source, Arg values,
             Arg transport_costs, Arg saved) {
            self([&](auto& it) {
              it.forward({cost, x, y, target, source}, values, saved, transport_costs);
            });
          },
          maybe("cost"), maybe("x"), maybe("y"), maybe("target"), maybe("source"), "values"_a,
          maybe("transport_costs"), "saved"_a)
      .def(
          "backward",
          [](const Held& self, Arg saved, Arg cotangents, Arg cost, Arg x, Arg y, Arg target,
             Arg source, Arg to_cost, Arg to_x, Arg to_y, Arg to_target, Arg to_source) {
            self([&](auto& it) {
              it.backward({cost, x, y, target, source}, saved, cotangents,
                          {to_cost, to_x, to_y, to_target, to_source});
            });
          },
          "saved"_a, "cotangents"_a, maybe("cost"), maybe("x"), maybe("y"), maybe("target"),
          maybe("source"), maybe("to_cost"), maybe("to_x"), maybe("to_y"), maybe("to_target"),
          maybe("to_source"));
}

/// Row-major memory that another library owns, such as a buffer of XLA's.
Block borrowed_block(std::uintptr_t address, std::vector<std::size_t> shape, bool single) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how such a library tells it.
  const void* data = reinterpret_cast<const void*>(address);
  return {{}, data, single ? nb::dtype<float>() : nb::dtype<double>(), std::move(shape)};
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_normaliser_layer(module);
  bind_sinkhorn_layer(module);
  module.def("borrowed_block", &borrowed_block);
}

}  // namespace bregot::python

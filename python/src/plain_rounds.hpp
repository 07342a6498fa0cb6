// One round of a plain row on a CPU context, in a single call. These functions do nothing for
// arguments that the package must first convert or check, and say so.
#pragma once

#include <nanobind/stl/pair.h>

#include <bregot/aggregator.hpp>

#include "binding.hpp"

namespace bregot::python {

/// The forecast of an aggregator without a batch, or none if the row is not plain.
std::optional<double> try_forecast(const Either<Aggregator>& self, nb::handle values);

/// The same for the ends of its only interval.
std::optional<std::pair<double, double>> try_interval(const Either<Aggregator>& self,
                                                      nb::handle values);

/// Whether the row and the target were plain.
bool try_update(const Either<Aggregator>& self, nb::handle values, nb::handle target);

}  // namespace bregot::python

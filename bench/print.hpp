// How a case hands its inputs and results to bench/compare_jobs.py.
#pragma once

#include <iostream>
#include <string_view>
#include <vector>

#include "bregot/bregot.hpp"

namespace bench {

/// A line with the name, the size of a value and the extents, and then the values' bytes. They must
/// be on the host, row-major and without gaps.
template <class T>
void print(std::string_view name, const T* values, const bregot::Layout& layout) {
  std::cout << name << ' ' << sizeof(T);
  for (int axis = 0; axis < layout.rank(); ++axis) std::cout << ' ' << layout.extent(axis);
  std::cout << '\n';
  std::cout.write(reinterpret_cast<const char*>(values), layout.size() * bregot::Index{sizeof(T)});
}

/// Each problem's next weights, and its total loss.
template <class Real>
void print_results(bregot::Aggregator<Real>& mix) {
  print("weights", mix.weights().to_vector().data(), {mix.batch(), mix.learners()});
  std::vector<double> losses;
  for (const bregot::Account& account : mix.accounts()) {
    losses.push_back(mix.options().bandit ? account.drawn_loss.value_or(0)
                                          : account.forecast_loss.value_or(account.mixture_loss));
  }
  print("loss", losses.data(), {mix.batch(), 1});
}

}  // namespace bench

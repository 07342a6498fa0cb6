// Learner sets as plain numbers, and their forecasts taken from the definitions in long double.
#pragma once

#include <cmath>
#include <list>

#include "tests/support/harness.hpp"

namespace learners {

using bregot::Index;
using bregot::Link;
using harness::Numbers;
using reference::Number;
using reference::Vector;

enum class Kind : std::uint8_t { linear, multiclass, stumps, sparse };

struct Models {
  Kind kind;
  Index learners;
  Index features;
  Index classes = 1;
  Link link = Link::identity;
  Numbers coefficients{};  ///< [learners, classes, features], zeros included; a stump's threshold.
  Numbers intercepts{};    ///< [learners, classes], or none; a stump's two forecasts.
  std::vector<Index> indices{};

  /// [learners, classes]
  [[nodiscard]] Vector forecasts(const Vector& x) const {
    Vector all;
    for (Index i = 0; i < learners; ++i) {
      if (kind == Kind::stumps) {
        all.push_back(intercepts[2 * i + (x[indices[i]] > coefficients[i] ? 1 : 0)]);
        continue;
      }
      Number sum = 0;
      for (Index row = i * classes; row < (i + 1) * classes; ++row) {
        Number z = intercepts.empty() ? 0 : intercepts[row];
        for (Index j = 0; j < features; ++j) z += coefficients[row * features + j] * x[j];
        if (link == Link::logistic) z = 1 / (1 + std::exp(-z));
        if (link == Link::exp || classes > 1) z = std::exp(z);
        all.push_back(z);
        sum += z;
      }
      for (Index k = 0; k < classes && classes > 1; ++k) all[i * classes + k] /= sum;
    }
    return all;
  }
};

/// Keeps copies of test data in one precision, on the host or on the context's device.
template <class T>
class Store {
 public:
  Store(bregot::Context context, bool on_device)
      : home_(on_device ? std::move(context) : bregot::Context::cpu()) {}

  template <class From>
  bregot::View<T> operator()(const std::vector<From>& values, const bregot::Layout& layout) {
    const std::vector<T> copy(values.begin(), values.end());
    const bregot::View<T> whole = arrays_.emplace_back(home_, copy);
    return {whole.data(), layout, whole.device()};
  }
  template <class From>
  bregot::View<T> operator()(const std::vector<From>& values) {
    return (*this)(values, {std::ssize(values)});
  }
  /// What the last copy holds now.
  [[nodiscard]] Numbers last() const {
    const std::vector<T> values = arrays_.back().to_vector();
    return {values.begin(), values.end()};
  }

 private:
  bregot::Context home_;
  std::list<bregot::Array<T>> arrays_;
};

template <class Real>
Numbers numbers(const bregot::Result<Real>& result) {
  const std::vector<Real> values = result.to_vector();
  return {values.begin(), values.end()};
}

template <class Real>
bregot::LearnerSet<Real> make_set(const bregot::Context& context, const Models& models,
                                  bool on_device = false) {
  using Set = bregot::LearnerSet<Real>;
  using Values = bregot::View<const Real>;
  Store<Real> put(context, on_device);
  Store<Index> put_indices(context, on_device);
  const Index p = models.learners;
  const Index d = models.features;
  const auto intercepts = [&](const bregot::Layout& layout) {
    return models.intercepts.empty() ? Values() : Values(put(models.intercepts, layout));
  };
  if (models.kind == Kind::linear) {
    return Set::linear(context, {put(models.coefficients, {p, d}), intercepts({p}), models.link});
  }
  if (models.kind == Kind::multiclass) {
    return Set::multiclass(context, {put(models.coefficients, {p, models.classes, d}),
                                     intercepts({p, models.classes})});
  }
  if (models.kind == Kind::stumps) {
    const Values below = intercepts(bregot::Layout::strided({p}, {2}));
    return Set::stumps(context, {d, put_indices(models.indices), put(models.coefficients), below,
                                 Values(below.data() + 1, below.layout(), below.device())});
  }
  std::vector<Index> offsets{0};
  std::vector<Index> indices;
  Numbers entries;
  for (Index i = 0; i < p; ++i) {
    for (Index j = d; j-- > 0;) {
      if (models.coefficients[i * d + j] == 0) continue;
      indices.push_back(j);
      entries.push_back(models.coefficients[i * d + j]);
    }
    offsets.push_back(std::ssize(indices));
  }
  return Set::sparse(context, {d, put_indices(offsets), put_indices(indices), put(entries),
                               intercepts({p}), models.link});
}

class Fixture : public harness::Suite {
 protected:
  /// Random models whose margins are about 1.
  Models models(Kind kind, Index learners, Index features, Link link = Link::identity,
                bool intercept = true) {
    Models made{kind, learners, features, kind == Kind::multiclass ? 3 : 1, link};
    if (kind == Kind::stumps) {
      made.coefficients = normal(learners);
      made.intercepts = normal(2 * learners);
      for (Index i = 0; i < learners; ++i) made.indices.push_back(integer(0, features - 1));
      return made;
    }
    made.coefficients = normal(learners * made.classes * features, 0.7 / std::sqrt(features));
    for (double& value : made.coefficients) {
      if (kind == Kind::sparse && integer(0, 2) > 0) value = 0;
    }
    if (intercept) made.intercepts = normal(learners * made.classes, 0.3);
    return made;
  }

  /// Targets that suit the square loss or the log loss.
  Numbers labels(Index count) {
    Numbers values;
    while (std::ssize(values) < count) values.push_back(static_cast<double>(integer(0, 2)));
    return values;
  }
};

/// The GPU's regimes belong to the aggregator, so one is enough.
inline std::vector<harness::Target> targets() {
  std::vector<harness::Target> all = harness::targets();
  std::erase_if(all, [](const harness::Target& target) {
    return target.device == bregot::Device::cuda && !target.forced.empty();
  });
  return all;
}

}  // namespace learners

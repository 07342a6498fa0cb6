#include "bregot/divergence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "src/core/access.hpp"
#include "src/core/require.hpp"
#include "src/solvers/generator.hpp"

namespace bregot {
namespace {

using detail::Access;

struct Family {
  std::string_view name;
  std::optional<double> exponent;  ///< Absent where the user gives it.
  bool weighted;
  double derivative;  ///< s′(1)
};

constexpr std::array<Family, 8> families{{
    {"kl", 1, false, 1},
    {"euclidean", 2, false, 2},
    {"itakura-saito", 0, false, -1},
    {"tsallis", std::nullopt, false, 1},
    {"chi2", 2, true, 2},
    {"reverse-kl", 0, true, -1},
    {"hellinger", 0.5, true, 1},
    {"power", std::nullopt, true, 1},
}};

const Family& family_of(const Divergence& divergence) {
  return families.at(Access::family(divergence));
}

Divergence make(std::string_view name, double q = 0) {
  const auto* family = std::ranges::find(families, name, &Family::name);
  detail::require(family->exponent || (q > 0 && std::isfinite(q)),
                  "the exponent of {} must be positive and finite, not {}", name, q);
  return Access::divergence(static_cast<std::uint8_t>(family - families.begin()),
                            family->exponent.value_or(q));
}

}  // namespace

Divergence kl() { return make("kl"); }
Divergence euclidean() { return make("euclidean"); }
Divergence itakura_saito() { return make("itakura-saito"); }
Divergence tsallis(double q) { return make("tsallis", q); }
Divergence chi2() { return make("chi2"); }
Divergence reverse_kl() { return make("reverse-kl"); }
Divergence hellinger() { return make("hellinger"); }
Divergence power(double q) { return make("power", q); }

Divergence Divergence::parse(std::string_view name) {
  std::string known;
  for (const Family& family : families) {
    if (family.exponent) {
      if (name == family.name) return make(name);
    } else if (const auto q = detail::parameter_of(name, family.name)) {
      return make(family.name, *q);
    }
    known +=
        fmt::format("{}{}{}", known.empty() ? "" : ", ", family.name, family.exponent ? "" : ":Q");
  }
  detail::refuse("unknown divergence '{}'; choose from {}", name, known);
}

std::string Divergence::name() const {
  const Family& family = family_of(*this);
  return family.exponent ? std::string(family.name) : fmt::format("{}:{}", family.name, exponent_);
}

bool Divergence::weighted() const noexcept { return families[family_].weighted && exponent_ != 1; }

double detail::derivative_at_one(const Divergence& divergence) {
  return family_of(divergence).derivative;
}

}  // namespace bregot

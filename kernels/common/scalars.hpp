// A *scalar* is a number that a whole problem has one of. Most teams work on one problem, and their
// scalars are plain numbers. In an interleaved batch a scalar has a lane for each problem, and its
// comparisons give masks. Code that serves both writes `select` for `?:`, and `if (any(...))` to
// skip work. Such a branch must not change the bits of a lane that does not need it.
#if defined(BREGOT_COMMON_SCALARS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_COMMON_SCALARS_HPP
#undef BREGOT_COMMON_SCALARS_HPP
#else
#define BREGOT_COMMON_SCALARS_HPP
#endif

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

using std::abs;
using std::exp;
using std::expm1;
using std::floor;
using std::log;
using std::log1p;
using std::sqrt;

/// The types that go with a scalar. Interleaved batches specialise it.
template <class Scalar>
struct ScalarTypes {
  using Real = Scalar;
  using Double = double;
  using Packs = Pack<Scalar>;

  static BREGOT_HOT Double widened(Scalar x) { return x; }
  static BREGOT_HOT Scalar narrowed(Double x) { return static_cast<Scalar>(x); }
};

template <class Scalar>
using RealOf = typename ScalarTypes<Scalar>::Real;
/// The scalar in double precision.
template <class Scalar>
using DoubleOf = typename ScalarTypes<Scalar>::Double;
/// What a pass computes on.
template <class Scalar>
using PackOf = typename ScalarTypes<Scalar>::Packs;
template <class Scalar>
using TestOf = decltype(Scalar() < Scalar());

template <class Team>
struct TeamScalar : std::type_identity<typename Team::Real> {};
template <class Team>
  requires requires { typename Team::Scalar; }
struct TeamScalar<Team> : std::type_identity<typename Team::Scalar> {};
template <class Team>
using ScalarOf = typename TeamScalar<Team>::type;

template <class Scalar>
BREGOT_HOT DoubleOf<Scalar> widened(Scalar x) {
  return ScalarTypes<Scalar>::widened(x);
}
template <class Scalar>
BREGOT_HOT Scalar narrowed(DoubleOf<Scalar> x) {
  return ScalarTypes<Scalar>::narrowed(x);
}

BREGOT_HOT bool any(bool test) { return test; }

template <class Yes, class No>
BREGOT_HOT std::common_type_t<Yes, No> select(bool test, Yes yes, No no) {
  using Either = std::common_type_t<Yes, No>;
  return test ? Either(yes) : Either(no);
}

/// A test on doubles, for use on the other scalars, whose masks differ.
template <class Scalar>
BREGOT_HOT TestOf<Scalar> narrowed_test(TestOf<DoubleOf<Scalar>> test) {
  if constexpr (std::is_same_v<TestOf<Scalar>, decltype(test)>) {
    return test;
  } else {
    return narrowed<Scalar>(select(test, DoubleOf<Scalar>(1), 0)) > 0;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif

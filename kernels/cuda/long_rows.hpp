// The normaliser's own kernels for rows that are too long for the chip.
#pragma once

#include "kernels/common/jobs.hpp"

namespace bregot::detail::gpu {

/// `kl`, `euclidean` and `tsallis:1.5`, without a reference.
template <class Variant>
inline constexpr bool has_long_row_kernel =
    !Variant::weighted && (Variant::form == Form::entropy || Variant::form == Form::linear ||
                           Variant::form == Form::square);

/// The kernel of the regime `grid` for such a variant.
template <class Real>
const void* long_row_kernel(const NormaliseJob<Real>& job_template);

}  // namespace bregot::detail::gpu

// The names of format version 1 that differ from the code's own words.
#pragma once

#include <string_view>

namespace bregot::detail::stored {

inline constexpr std::string_view base_rules = "panel";
inline constexpr std::string_view base_arrays = "member_books";
inline constexpr std::string_view base_ring = "member_ring";
inline constexpr std::string_view meta_arrays = "chair_books";
inline constexpr std::string_view meta_ring = "chair_ring";
inline constexpr std::string_view partly_awake = "drowsy";
inline constexpr std::string_view custom_maths = "own_mathematics";
/// What `Auto` resolved to: one or the other.
inline constexpr std::string_view auto_rules = "recipe.members";
inline constexpr std::string_view auto_divergence = "recipe.divergence";
/// The grid of a `tracking` that tunes its α.
inline constexpr std::string_view grid_alphas = "recipe.alphas";
inline constexpr std::string_view grid_rates = "recipe.rates";
inline constexpr std::string_view grid_meta_kind = "recipe.meta_kind";
inline constexpr std::string_view grid_meta_forget = "recipe.meta_forget";

}  // namespace bregot::detail::stored

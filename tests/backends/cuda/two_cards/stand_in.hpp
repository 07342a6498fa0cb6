// A stand-in for the CUDA driver and runtime, with two cards that run nothing.
#pragma once

#include <array>
#include <vector>

struct TwoCards {
  std::array<bool, 2> occupied{};  ///< By another process, exclusively.
  std::array<bool, 2> opened{};    ///< This process holds memory on it.
  std::array<int, 2> calls{};      ///< Those that need a context, by the card that was current.
  std::array<int, 2> retained{};
  std::array<int, 2> pools{};
  std::vector<int> contexts;  ///< The thread's stack, by card.
};

TwoCards& two_cards();

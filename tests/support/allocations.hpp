#pragma once

namespace harness {

/// This thread's calls of `operator new` so far. A program that asks must link allocations.cpp.
int allocations();

}  // namespace harness

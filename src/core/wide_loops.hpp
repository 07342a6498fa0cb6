#pragma once

// Marks a function of plain loops over a table, so that it is compiled for wider vectors too and
// the loader picks one. It must give the same bits at any width. Sanitizers start too late for
// that.
// The function must have internal linkage, or GCC exports it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define BREGOT_WIDE_LOOPS [[gnu::target_clones("avx512f", "avx2", "default"), gnu::flatten]]
#else
#define BREGOT_WIDE_LOOPS
#endif

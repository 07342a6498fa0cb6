#include "kernels/cpu/threads.hpp"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <utility>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace bregot::detail {
namespace {

// ThreadSanitizer cannot see into GCC's OpenMP library, so it is told where threads meet. What a
// thread did before `arrive(place)` is known to one that then calls `depart(place)`.
#ifdef __SANITIZE_THREAD__
void arrive(void* place) { __tsan_release(place); }
void depart(void* place) { __tsan_acquire(place); }
#else
void arrive(void* /*place*/) {}
void depart(void* /*place*/) {}
#endif

/// A barrier that soon sleeps. OpenMP's spins for milliseconds, so on a busy machine each wait
/// holds the core that the awaited thread needs; std::barrier yields, which costs a time slice.
class alignas(64) Barrier {
 public:
  void pass(int threads) {
    const unsigned phase = phase_.load();
    if (arrived_.fetch_add(1) + 1 == threads) {
      arrived_.store(0, std::memory_order_relaxed);
      ++phase_;
      if (sleepers_ > 0) futex(FUTEX_WAKE_PRIVATE, INT_MAX);
    } else if (!spin_past(phase)) {
      ++sleepers_;
      while (phase_ == phase) futex(FUTEX_WAIT_PRIVATE, phase);
      --sleepers_;
    }
  }

 private:
  /// Waits about as long as it takes to wake a thread.
  [[nodiscard]] bool spin_past(unsigned phase) const {
    using Clock = std::chrono::steady_clock;
    const auto end = Clock::now() + std::chrono::microseconds(50);
    while (phase_ == phase) {
      if (Clock::now() > end) return false;
    }
    return true;
  }

  void futex(int operation, unsigned value) {
    syscall(SYS_futex, &phase_, operation, value, nullptr, nullptr, 0);
  }

  std::atomic<unsigned> phase_;
  std::atomic<int> arrived_;
  std::atomic<int> sleepers_;
};

/// Where the threads of one call of `in_parallel` meet.
struct Synchronisation {
  Barrier barrier;
  char fork, join;
};
thread_local Synchronisation* synchronisation = nullptr;

/// Old losses drive weights towards 0, and on x86 their subnormal products are slow.
void with_flush_to_zero(void (*work)(void*, ThreadRank), void* context, ThreadRank thread) {
#ifdef __SSE__
  const unsigned callers = _MM_GET_FLUSH_ZERO_MODE();
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  work(context, thread);
  _MM_SET_FLUSH_ZERO_MODE(callers);
#else
  work(context, thread);
#endif
}

/// GCC's OpenMP waits for ever in a forked child, for the threads that it started in the parent.
bool threads_were_lost() {
  static bool lost = false;
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { lost = true; });
  return lost;
}

}  // namespace

int default_threads() { return omp_get_max_threads(); }

// OpenMP hands the arguments over before `depart`, so the sanitizer must not watch this function.
__attribute__((no_sanitize("thread"))) void in_parallel(int threads,
                                                        void (*work)(void*, ThreadRank),
                                                        void* context) {
  if (threads == 1 || threads_were_lost()) return with_flush_to_zero(work, context, {});
  Synchronisation own{};
  arrive(&own.fork);
#pragma omp parallel num_threads(threads)
  {
    depart(&own.fork);
    Synchronisation* const outer = std::exchange(synchronisation, &own);
    with_flush_to_zero(work, context, {omp_get_thread_num(), omp_get_num_threads()});
    synchronisation = outer;
    arrive(&own.join);
  }
  depart(&own.join);
}

void barrier() {
  if (synchronisation != nullptr) synchronisation->barrier.pass(omp_get_num_threads());
}

}  // namespace bregot::detail

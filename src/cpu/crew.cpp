#include "src/cpu/crew.hpp"

#include <omp.h>
#include <pthread.h>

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

/// Stands for the fork, the join and two barriers in turn of one call of `in_parallel`.
struct Meetings {
  char fork, join;
  std::array<char, 2> barriers;
};
thread_local Meetings* meetings = nullptr;
thread_local std::size_t turn = 0;

/// Old losses drive weights towards 0, and on x86 their subnormal products are slow.
void with_flush_to_zero(void (*work)(void*, Seat), void* context, Seat seat) {
#ifdef __SSE__
  const unsigned callers = _MM_GET_FLUSH_ZERO_MODE();
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  work(context, seat);
  _MM_SET_FLUSH_ZERO_MODE(callers);
#else
  work(context, seat);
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
__attribute__((no_sanitize("thread"))) void in_parallel(int threads, void (*work)(void*, Seat),
                                                        void* context) {
  if (threads == 1 || threads_were_lost()) return with_flush_to_zero(work, context, {});
  Meetings own{};
  arrive(&own.fork);
#pragma omp parallel num_threads(threads)
  {
    depart(&own.fork);
    meetings = &own;
    turn = 0;
    with_flush_to_zero(work, context, {omp_get_thread_num(), omp_get_num_threads()});
    meetings = nullptr;
    arrive(&own.join);
  }
  depart(&own.join);
}

void barrier() {
  void* place = meetings == nullptr ? nullptr : &meetings->barriers.at(turn ^= 1U);
  arrive(place);
#pragma omp barrier
  depart(place);
}

}  // namespace bregot::detail

// The C runtime that all programs of a process share: the thread pool, growable buffers and the entry.
//
// The pool has no queue and no barrier. A launch gives each thread a range of tasks, in one atomic word.
// Its owner claims from the front, and a thread with nothing left claims from the back of another's. The
// caller waits only for tasks that were claimed, so a worker that is asleep or descheduled costs it nothing.
// A launch is read only after a claim, which keeps it from ending, so a late worker never sees a stale one.
import { MAX_THREADS } from "@weft/kernel/internal/host";
import { INTERFACE } from "../c/interface.ts";
import { PRIMITIVE_TYPES } from "../c/prelude.ts";
import { INTERRUPTS } from "./interrupts.ts";

export const HUGE_PAGE = 2 ** 21;
/** Working memory of this size gets huge pages, in which no two lines compete for a place in the L2 cache. */
export const LARGE_WORKSPACE = 2 ** 17;

export const RUNTIME_HEADER = `#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef __APPLE__
#include <dispatch/dispatch.h>
typedef dispatch_semaphore_t bell;
#define bell_init(b) (*(b) = dispatch_semaphore_create(0))
#define bell_ring(b) dispatch_semaphore_signal(*(b))
#define bell_wait(b) dispatch_semaphore_wait(*(b), DISPATCH_TIME_FOREVER)
#else
#include <semaphore.h>
typedef sem_t bell;
#define bell_init(b) sem_init(b, 0, 0)
#define bell_ring(b) sem_post(b)
#define bell_wait(b) while (sem_wait(b) != 0) {}
#endif

#if defined(__x86_64__)
#define relax() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define relax() __asm__ volatile("isb")
#else
#define relax() ((void)0)
#endif

${PRIMITIVE_TYPES}

${INTERFACE}`;

export const RUNTIME = `/* Milliseconds of waiting after which a thread offers its core to others, and a worker sleeps. */
#define YIELD_AFTER 0.05
#define SLEEP_AFTER 0.5
#define MAX_THREADS ${MAX_THREADS}
#define HUGE_PAGE ${HUGE_PAGE}L
#define MAX_TASKS 0x7fffffff
#define OWN_LINE __attribute__((aligned(128)))
#define peek(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)

struct share {
  unsigned long range; /* the first unclaimed task in the low half, and the end in the high */
  tasks_function *function;
  const void *given;
  int threads;
  int asleep;
  char *scratch;
  bell bell;
} OWN_LINE;

/* The first is the caller's. */
static struct share shares[MAX_THREADS];
static struct { idx count; } OWN_LINE finished;
static struct { int taken, threads; idx scratch_bytes; } OWN_LINE pool = {0, 1, 0};

static f64 now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec * 1e-6;
}

struct wait { int spins; f64 began; };

/* One step of a busy wait. It gives the milliseconds waited so far, now and then, and otherwise 0. */
static f64 spin(struct wait *wait) {
  relax();
  if (++wait->spins % 64 != 0) return 0;
  if (wait->spins == 64) wait->began = now();
  else wait->spins = 64; /* so that it never overflows */
  f64 waited = now() - wait->began;
  if (waited > YIELD_AFTER) sched_yield();
  return waited;
}

static int is_empty(unsigned long range) {
  return (u32)range >= range >> 32;
}

/* Runs tasks of a share until none is unclaimed, a quarter of the rest at a time, and counts them. */
static idx drain(struct share *share, struct share *own) {
  int is_own = share == own;
  idx count = 0;
  unsigned long range = peek(&share->range);
  /* A thief that has lingered into the next launch goes back to its own tasks. */
  while (!is_empty(range) && (is_own || is_empty(peek(&own->range)))) {
    unsigned long first = (u32)range, end = range >> 32, size = (end - first + 3) / 4;
    unsigned long rest = is_own ? range + size : range - (size << 32);
    if (!__atomic_compare_exchange_n(&share->range, &range, rest, 1, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) continue;
    if (!is_own) first = end - size;
    share->function(share->given, own->scratch, first, first + size);
    count += size;
    range = rest;
  }
  return count;
}

static idx steal(int thief, int threads) {
  idx count = 0;
  for (int step = 1; step < threads; step++) count += drain(&shares[(thief + step) % threads], &shares[thief]);
  return count;
}

static void *work(void *own) {
  struct share *share = own;
#ifdef __linux__
  pthread_setname_np(pthread_self(), "weft");
#endif
  for (;;) {
    struct wait wait = {0};
    while (is_empty(peek(&share->range))) {
      if (spin(&wait) < SLEEP_AFTER) continue;
      /* Whoever clears the flag decides: the caller rings if it does. */
      __atomic_store_n(&share->asleep, 1, __ATOMIC_SEQ_CST);
      int has_work = !is_empty(__atomic_load_n(&share->range, __ATOMIC_SEQ_CST));
      if (!has_work || !__atomic_exchange_n(&share->asleep, 0, __ATOMIC_SEQ_CST)) bell_wait(&share->bell);
      wait.spins = 0;
    }
    idx count = drain(share, share);
    if (count == 0) continue;
    int threads = share->threads;
    __atomic_add_fetch(&finished.count, count, __ATOMIC_RELEASE);
    count = steal(share - shares, threads);
    if (count > 0) __atomic_add_fetch(&finished.count, count, __ATOMIC_RELEASE);
  }
  return 0;
}

/* Asks for huge pages for the whole ones in a range. Pages that were in use stay small unless they are dropped. */
EXPORT void weft_advise(f64 at, f64 bytes, int drops_contents) {
#ifdef MADV_HUGEPAGE
  idx start = ((idx)at + HUGE_PAGE - 1) & -HUGE_PAGE, end = (idx)(at + bytes) & -HUGE_PAGE;
  if (end <= start || madvise((void *)start, end - start, MADV_HUGEPAGE) != 0) return;
  if (drops_contents) madvise((void *)start, end - start, MADV_DONTNEED);
#endif
}

static char *new_scratch(idx bytes) {
  idx alignment = bytes >= ${LARGE_WORKSPACE} ? HUGE_PAGE : 128, size = (bytes + alignment) & -alignment;
  void *memory;
  if (posix_memalign(&memory, alignment, size) != 0) return 0;
  weft_advise((idx)memory, size, 1);
  return memory;
}

/* Starts workers and grows their scratch memory as needed. It gives the number of threads that can work. */
static int prepare(int threads, idx scratch_bytes) {
  if (scratch_bytes > pool.scratch_bytes) {
    for (int i = 1; i < pool.threads; i++) {
      char *larger = new_scratch(scratch_bytes);
      if (!larger) return 1;
      free(shares[i].scratch);
      shares[i].scratch = larger;
    }
    pool.scratch_bytes = scratch_bytes;
  }
  while (pool.threads < threads) {
    struct share *share = &shares[pool.threads];
    if (!(share->scratch = new_scratch(pool.scratch_bytes))) break;
    bell_init(&share->bell);
    /* Signals are for Node's threads, and a new thread inherits the mask. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, 2 << 20);
    pthread_t thread;
    int failed = pthread_create(&thread, &attributes, work, share);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, 0);
    if (failed) {
      free(share->scratch);
      break;
    }
    pool.threads++;
  }
  return threads < pool.threads ? threads : pool.threads;
}

static void launch(tasks_function *function, const void *given, idx tasks, int threads, char *scratch, idx scratch_bytes) {
  if (tasks < threads) threads = tasks;
  /* While another JavaScript thread has the pool, this one works alone. */
  if (threads <= 1 || tasks > MAX_TASKS || __atomic_exchange_n(&pool.taken, 1, __ATOMIC_ACQUIRE)) {
    function(given, scratch, 0, tasks);
    return;
  }
  threads = prepare(threads, scratch_bytes);
  shares[0].scratch = scratch;
  static idx total; /* what the finished count was when the last launch ended */
  for (int i = threads - 1; i >= 0; i--) {
    struct share *share = &shares[i];
    share->function = function;
    share->given = given;
    share->threads = threads;
    unsigned long first = tasks * i / threads, end = tasks * (i + 1) / threads;
    __atomic_store_n(&share->range, first | end << 32, __ATOMIC_RELEASE);
  }
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  for (int i = 1; i < threads; i++) {
    if (peek(&shares[i].asleep) && __atomic_exchange_n(&shares[i].asleep, 0, __ATOMIC_SEQ_CST)) bell_ring(&shares[i].bell);
  }
  total += tasks - drain(shares, shares);
  if (peek(&finished.count) != total) total -= steal(0, threads);
  struct wait wait = {0};
  while (peek(&finished.count) != total) spin(&wait);
  __atomic_store_n(&pool.taken, 0, __ATOMIC_RELEASE);
}

static struct heap grow(struct heap heap, idx bytes) {
  idx roomy = bytes < 256 ? 256 : bytes < 2 * heap.bytes ? 2 * heap.bytes : bytes;
  char *start = realloc(heap.start, roomy);
  return start ? (struct heap){start, roomy} : (struct heap){realloc(heap.start, bytes), bytes};
}

static void release(struct heap heap) {
  free(heap.start);
}

${INTERRUPTS}

static const struct host host = {launch, grow, release, now, &signals, is_overdue};

EXPORT void weft_start(void) {
  /* The workers run this library's code, so it must outlive the JavaScript thread that loaded it. */
  Dl_info self;
  if (dladdr(&host, &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NODELETE);
#ifdef __GLIBC__
  /* Freed tensors then stay with the allocator, and the next ones cost no page faults. */
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

EXPORT void weft_run(f64 at) {
  const struct frame *frame = address(at);
  ((void (*)(const struct host *, const struct frame *))address(frame->entry))(&host, frame);
}

EXPORT void weft_copy(f64 to, f64 from, f64 bytes) {
  if (bytes > 0) memcpy(address(to), address(from), bytes);
}`;

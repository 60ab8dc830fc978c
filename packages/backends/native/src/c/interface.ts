// What generated programs, the C runtime and JavaScript agree on.

/** The positions of a run's numbers in its frame, as `struct frame` has them. Addresses travel as float64. */
export const FRAME = { entry: 0, memory: 1, threads: 2, listener: 3, constants: 4, profile: 5, tensors: 6 };

export const INTERFACE = `#define EXPORT __attribute__((visibility("default")))

/* A program reads all of this before it first calls the listener, which may start another run. */
struct frame {
  f64 entry, memory, threads, listener, constants, profile;
  f64 tensors[]; /* the inputs, then the outputs */
};

struct heap {
  char *start;
  idx bytes;
};

typedef void tasks_function(const void *given, char *scratch, idx first, idx end);

struct host {
  void (*launch)(tasks_function *, const void *given, idx tasks, int threads, char *scratch, idx scratch_bytes);
  /* Gives a heap with no start, and leaves the old one as it is, if there is no room. */
  struct heap (*grow)(struct heap, idx bytes);
  void (*release)(struct heap);
  f64 (*now)(void);
  /* How often Ctrl-C was pressed during this run, and whether it is time to stop. */
  const volatile int *signals;
  int (*is_overdue)(void);
};

static inline void *address(f64 number) {
  return (void *)(idx)number;
}`;

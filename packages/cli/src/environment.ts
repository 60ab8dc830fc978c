// The environment variables that Weft reads, for `weft --help` and `weft doctor`.

export const ENVIRONMENT: Readonly<Record<string, string>> = {
  WEFT_BACKEND: "the backend to use (default: the fastest that starts)",
  WEFT_THREADS: "threads, counting the caller's, from 1 to 256 (default: the cores)",
  WEFT_CC: "the C compiler, with any flags (default: $CC, or the first of gcc, clang and cc)",
  WEFT_MARCH: "a -march for the native backend, such as x86-64 (default: this processor)",
  WEFT_CPU_MEMORY_MB: "the most memory that the cpu backend may take (default: 4096)",
  WEFT_CACHE_DIR: "where compiled code is kept (default: $XDG_CACHE_HOME/weft or ~/.cache/weft)",
  WEFT_CACHE_MB: "the most that is kept there, of machine code and of converted files each (default: 256)",
  WEFT_DEBUG: "print stages of a call: some of source,graph,code, or 1 for all",
  WEFT_VERBOSITY: "1 names each function as it is converted, and 2 shows its code",
  WEFT_EAGER: "1 runs jit functions as written, for a debugger",
  WEFT_CHECK_NAN: "1 stops at the first op that makes a NaN",
  WEFT_STACK: "1 prints the whole stack when a command or a program fails",
  WEFT_STORE: "the default of --store",
  TEMPORAL_ADDRESS: "the default of --address",
  TEMPORAL_NAMESPACE: "the default of --namespace",
  TEMPORAL_API_KEY: "the key for a Temporal cluster, which turns on TLS",
};

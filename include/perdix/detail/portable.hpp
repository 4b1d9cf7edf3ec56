// Integers and atomics that mean the same on a CPU and a GPU. Nothing here needs the standard library, so that NVRTC
// can compile the writer. Rings touch shared memory only through these, which is how tests/model gets under them.
#pragma once

// pkg-config defines it. The linker would only name functions of CUDA's that it misses.
#if defined(PERDIX_CUDA_MAJOR) && defined(__CUDACC_VER_MAJOR__) && PERDIX_CUDA_MAJOR != __CUDACC_VER_MAJOR__
#error "this perdix was built with another major version of CUDA; use that one, or build perdix with this nvcc"
#endif

// With -G nothing shares a register, so one inlined whole would be too heavy for a large block.
#ifdef __CUDACC_DEBUG__
#define PERDIX_ON_DEVICE __device__ inline
#else
#define PERDIX_ON_DEVICE __device__ __forceinline__
#endif

#ifdef __CUDACC__
#define PERDIX_INLINE __host__ PERDIX_ON_DEVICE
#else
#define PERDIX_INLINE inline __attribute__((always_inline))
#endif

// Unrolling keeps an array in a kernel's registers. Not unrolling keeps a loop from taking more of them.
#ifdef __CUDA_ARCH__
#define PERDIX_UNROLL _Pragma("unroll")
#define PERDIX_NO_UNROLL _Pragma("unroll 1")
#else
#define PERDIX_UNROLL
#define PERDIX_NO_UNROLL
#endif

namespace perdix::detail {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
static_assert(sizeof(u64) == 8, "perdix needs a 64-bit Linux");

PERDIX_INLINE constexpr u64 smaller(u64 a, u64 b) { return a < b ? a : b; }

/// `unit` is a power of two.
PERDIX_INLINE constexpr u64 round_up(u64 value, u64 unit) { return (value + unit - 1) & ~(unit - 1); }

PERDIX_INLINE constexpr u64 join(u32 low, u32 high) { return low | u64{high} << 32; }

/// Hides a value's origin, so that what is derived from it is worked out here. Otherwise it is worked out once, ahead
/// of every loop and call, and holds a kernel's registers from then on.
template <class T>
PERDIX_INLINE T afresh(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == sizeof(u32)) {  // NOLINT(bugprone-branch-clone): the constraints differ.
    asm volatile("" : "+r"(value));
  } else {
    asm volatile("" : "+l"(value));
  }
#endif
  return value;
}

/// Keeps the code after it from being started before it, where it would need registers of its own. On a GPU it signals
/// none of the profiler's events, which ptxas moves nothing across.
PERDIX_INLINE void keep_apart() {
#ifdef __CUDA_ARCH__
  asm volatile("pmevent.mask 0;" : : : "memory");
#endif
}

PERDIX_INLINE void copy_bytes(void* to, const void* from, u64 count) {
#ifdef __CUDACC_RTC__
  memcpy(to, from, count);
#else
  __builtin_memcpy(to, from, count);
#endif
}

PERDIX_INLINE u32 count_bits(u32 mask) {
#ifdef __CUDA_ARCH__
  return __popc(mask);
#else
  return mask == 1 ? 1 : __builtin_popcount(mask);  // Baseline x86-64 has no instruction for it.
#endif
}

PERDIX_INLINE constexpr u32 lowest_of(u32 mask) { return mask & (0 - mask); }

PERDIX_INLINE u32 lowest_bit(u32 mask) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(mask)) - 1;
#else
  return __builtin_ctz(mask);
#endif
}

// The plain forms order writers among themselves: on a GPU they reach device memory only. The `_shared` forms are for
// the pages that a writer shares with the reader, and reach across the bus.
#ifdef __CUDA_ARCH__

#define PERDIX_PTX_LOAD(name, order)                                                  \
  __device__ __forceinline__ u64 name(const u64& word) {                              \
    u64 value;                                                                        \
    asm volatile("ld." order ".u64 %0, [%1];" : "=l"(value) : "l"(&word) : "memory"); \
    return value;                                                                     \
  }
#define PERDIX_PTX_WRITE(name, instruction)                                           \
  __device__ __forceinline__ void name(u64& word, u64 value) {                        \
    asm volatile(instruction ".u64 [%0], %1;" : : "l"(&word), "l"(value) : "memory"); \
  }
#define PERDIX_PTX_UPDATE(name, instruction)                                                           \
  __device__ __forceinline__ u64 name(u64& word, u64 value) {                                          \
    u64 before;                                                                                        \
    asm volatile(instruction ".u64 %0, [%1], %2;" : "=l"(before) : "l"(&word), "l"(value) : "memory"); \
    return before;                                                                                     \
  }
PERDIX_PTX_LOAD(load_relaxed, "relaxed.gpu.global")
PERDIX_PTX_LOAD(load_acquire, "acquire.gpu.global")
PERDIX_PTX_LOAD(load_acquire_shared, "acquire.sys.global")
PERDIX_PTX_WRITE(store_relaxed, "st.relaxed.gpu.global")
PERDIX_PTX_WRITE(store_release, "st.release.gpu.global")
PERDIX_PTX_WRITE(store_release_shared, "st.release.sys.global")
PERDIX_PTX_UPDATE(raise_release, "atom.release.gpu.global.max")
#undef PERDIX_PTX_LOAD
#undef PERDIX_PTX_WRITE
#undef PERDIX_PTX_UPDATE

__device__ __forceinline__ u64 fetch_add(u64& word, u64 amount) {
  u64 before;
  asm volatile("atom.relaxed.gpu.global.add.u64 %0, [%1], %2;" : "=l"(before) : "l"(&word), "l"(amount) : "memory");
  return before;
}

__device__ __forceinline__ bool replace(u64& word, u64 expected, u64 value) {
  u64 before;
  asm volatile("atom.relaxed.gpu.global.cas.b64 %0, [%1], %2, %3;"
               : "=l"(before)
               : "l"(&word), "l"(expected), "l"(value)
               : "memory");
  return before == expected;
}

#else

PERDIX_INLINE u64 load_relaxed(const u64& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); }
PERDIX_INLINE u64 load_acquire(const u64& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }
PERDIX_INLINE u64 load_acquire_shared(const u64& word) { return load_acquire(word); }
PERDIX_INLINE void store_relaxed(u64& word, u64 value) { __atomic_store_n(&word, value, __ATOMIC_RELAXED); }
PERDIX_INLINE void store_release(u64& word, u64 value) { __atomic_store_n(&word, value, __ATOMIC_RELEASE); }
PERDIX_INLINE void store_release_shared(u64& word, u64 value) { store_release(word, value); }
// Ordered, so that whoever takes a ticket after a stream's end sees that the stream has closed.
PERDIX_INLINE u64 fetch_add(u64& word, u64 amount) { return __atomic_fetch_add(&word, amount, __ATOMIC_ACQ_REL); }
PERDIX_INLINE void full_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

PERDIX_INLINE bool replace(u64& word, u64 expected, u64 value) {
  return __atomic_compare_exchange_n(&word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/// Returns what the word held before.
PERDIX_INLINE u64 raise_release(u64& word, u64 value) {
  u64 seen = load_relaxed(word);
  while (seen < value && !__atomic_compare_exchange_n(&word, &seen, value, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
  return seen;
}

#endif

}  // namespace perdix::detail

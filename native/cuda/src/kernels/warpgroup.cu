// Hopper's products, which four warps start together and need not wait for. Each warp has 16 of their
// 64 rows, in the layout of `mma`. Only a GPU can compile these. The tests' driver brings its own.
#ifdef __CUDACC_RTC__

inline u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

#define SUMS_8(j) "+f"(upper[j]), "+f"(upper[j + 1]), "+f"(lower[j]), "+f"(lower[j + 1]), \
                  "+f"(upper[j + 2]), "+f"(upper[j + 3]), "+f"(lower[j + 2]), "+f"(lower[j + 3])
#define SUMS_32 SUMS_8(0), SUMS_8(4)
#define SUMS_64 SUMS_32, SUMS_8(8), SUMS_8(12)
#define SUMS_128 SUMS_64, SUMS_8(16), SUMS_8(20), SUMS_8(24), SUMS_8(28)
#define TEN(n) ", %" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n "8, %" #n "9"
#define FIRST_TEN "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9"
#define NAMES_32 FIRST_TEN ", %10, %11, %12, %13, %14, %15"
#define NAMES_64 FIRST_TEN TEN(1) TEN(2) ", %30, %31"
#define NAMES_128 FIRST_TEN TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) ", %60, %61, %62, %63"
#define WGMMA_OF(type, n, keeps, factors, ...)                                                         \
  asm volatile("{ .reg .pred keeps; setp.ne.b32 keeps, " keeps ", 0; wgmma.mma_async.sync.aligned.m64n" #n \
               "k16.f32." type "." type " {" NAMES_##n "}, " factors "; }" : SUMS_##n : __VA_ARGS__)
#define WGMMA(n, ...)                                                                                  \
  if constexpr (N == n && same<T, f16>) WGMMA_OF("f16", n, __VA_ARGS__);                               \
  else if constexpr (N == n) WGMMA_OF("bf16", n, __VA_ARGS__)

// 16 terms of N columns, with both factors in shared memory and their terms adjacent.
template <class T, int N> void wgmma(f32* upper, f32* lower, u64 a, u64 b, int keeps) {
  WGMMA(32, "%18", "%16, %17, keeps, 1, 1, 0, 0", "l"(a), "l"(b), "r"(keeps));
  WGMMA(64, "%34", "%32, %33, keeps, 1, 1, 0, 0", "l"(a), "l"(b), "r"(keeps));
  WGMMA(128, "%66", "%64, %65, keeps, 1, 1, 0, 0", "l"(a), "l"(b), "r"(keeps));
}

// The same with the left factor in registers, and the right one's columns adjacent.
template <class T, int N> void wgmma(f32* upper, f32* lower, const u32* a, u64 b) {
#define FACTORS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)
  WGMMA(32, "1", "{%16, %17, %18, %19}, %20, keeps, 1, 1, 1", FACTORS);
  WGMMA(64, "1", "{%32, %33, %34, %35}, %36, keeps, 1, 1, 1", FACTORS);
  WGMMA(128, "1", "{%64, %65, %66, %67}, %68, keeps, 1, 1, 1", FACTORS);
#undef FACTORS
}

// Keeps the compiler from moving a use of a register across this point.
inline void pin(f32& sum) { asm volatile("" : "+f"(sum) :: "memory"); }
inline void pin(u32& word) { asm volatile("" : "+r"(word) :: "memory"); }

// A group of instructions lies between these two.
inline void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Awaits all groups but the latest PENDING.
template <int PENDING> void await_products() { asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory"); }

// Between the arrival of a thread's copies and the barrier after which products read them.
inline void publish_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

#endif
#endif

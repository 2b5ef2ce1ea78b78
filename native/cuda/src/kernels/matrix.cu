// Tensor cores, from sm_80 on, and copies to shared memory that a thread need not wait for.
// Below, g = lane / 4 and t = lane % 4. A word holds two adjacent halves, the first in its low bits.

// Only a GPU can compile these. The tests' driver brings its own.
#ifdef __CUDACC_RTC__

// C[16][8] += A[16][16] B[16][8], by a whole warp, with sums in float32.
//   a[i] = A[g + i % 2 * 8][2t + i / 2 * 8 and the next]    upper[j] = C[g][2t + j]
//   b[i] = B[2t + i * 8 and the next][g]                    lower[j] = C[g + 8][2t + j]
template <class Half> void mma(f32* upper, f32* lower, const u32* a, const u32* b) {
#define MMA(type)                                                                             \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "        \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                         \
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])                        \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (same<Half, f16>) MMA("f16");
  else MMA("bf16");
#undef MMA
}

// A whole warp reads four 8 x 8 matrices of halves. Lane 8i + r points at row r of matrix i, in
// shared memory and aligned to 16. to[i] = M_i[g][2t and the next], or if TURNED
// M_i[2t and the next][g].
template <bool TURNED> void load_matrices(u32* to, const void* row) {
#define LOAD_MATRICES(turn)                                                                   \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {%0, %1, %2, %3}, [%4];"     \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                           \
               : "r"((u32)__cvta_generic_to_shared(row)) : "memory")
  if constexpr (TURNED) LOAD_MATRICES(".trans");
  else LOAD_MATRICES("");
#undef LOAD_MATRICES
}

// One thread copies 16 aligned bytes to shared memory, or writes zeros and reads nothing. They land
// at any time until it awaits them, and other threads see them after a barrier that follows.
inline void start_copy(void* to, u64 from, bool reads) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :: "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "r"(reads ? 16 : 0) : "memory");
#else
  *(Four*)to = reads ? memory<Four>(from) : Four{};
#endif
}

#if __CUDA_ARCH__ >= 800
// Makes a group, which may be empty, of the thread's copies since the last group.
inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Awaits all of the thread's groups but the latest PENDING.
template <int PENDING> void await_groups() {
  asm volatile("cp.async.wait_group %0;" :: "n"(PENDING) : "memory");
}
// Awaits all of the thread's copies, in a group or not.
inline void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
inline void commit_copies() {}
template <int PENDING> void await_groups() {}
inline void await_copies() {}
#endif

#endif

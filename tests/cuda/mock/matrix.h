// The functions of matrix.cu, for a kernel that includes it.

struct f16;

template <class Half> void mma(float* upper, float* lower, const unsigned* a, const unsigned* b) {
  static_assert(sizeof(Half) == 2 && ARCHITECTURE >= 80, "mma.m16n8k16 needs sm_80");
  mock::Fragments own{upper, lower, a, b};
  mock_runtime->meet(__is_same(Half, f16) ? mock::MMA_F16 : mock::MMA_BF16, ~0u, (unsigned long)&own, 0, 0);
}

template <bool TURNED> void load_matrices(unsigned* to, const void* row) {
  mock::MatrixRow own{to, row};
  mock_runtime->meet(TURNED ? mock::LOAD_MATRICES_TURNED : mock::LOAD_MATRICES, ~0u, (unsigned long)&own, 0, 0);
}

inline void start_copy(void* to, unsigned long long from, bool reads) { mock_runtime->start_copy(to, from, reads); }
inline void commit_copies() { mock_runtime->commit_copies(); }
template <int PENDING> void await_groups() { mock_runtime->await_groups(PENDING); }
inline void await_copies() { commit_copies(), await_groups<0>(); }

// The functions of warpgroup.cu, from the PTX manual. A product is done when it is started.

// Dynamic shared memory is aligned to no more than it has to be.
inline unsigned shared_address(const void* pointer) {
  return (const char*)pointer - (const char*)mock_runtime->dynamic_shared(0) + 16;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

namespace mock {

template <class Half> float widened(unsigned short bits) {
  union { unsigned word; float value; } both{(unsigned)bits << 16};
  if (!__is_same(Half, f16)) return both.value;
  both.word = (bits & 0x8000u) << 16 | (bits & 0x7fff) << 13 | ((bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0);
  return both.value * 0x1p112f;
}

// The 16 terms of a row or column of the factor that a descriptor with the 128-byte swizzle stands for.
template <class Half> void read_terms(float* terms, unsigned long long descriptor, int line, bool transposed) {
  auto field = [=](int bit) { return (unsigned)(descriptor >> bit & 0x3fff) << 4; };
  if (descriptor >> 46 != 1 << 16) __builtin_trap();
  unsigned leading = field(16), stride = field(32);
  const char* origin = (const char*)mock_runtime->dynamic_shared(0) - 16;
  for (int k = 0; k < 16; k++) {
    unsigned at = field(0) + (transposed ? line / 64 * leading + line % 64 * 2 + k / 8 * stride + k % 8 * 128
                                         : line / 8 * stride + line % 8 * 128 + k * 2);
    terms[k] = widened<Half>(*(const unsigned short*)(origin + (at ^ (at >> 7 & 7) << 4)));
  }
}

template <class Half, int N>
void accumulate(float* upper, float* lower, const float (&rows)[2][16], unsigned long long b, bool transposed, bool keeps) {
  if (blockDim.x % 128) __builtin_trap();
  for (int j = 0; j < N / 4; j++) {
    float column[16], sums[2] = {};
    read_terms<Half>(column, b, j / 2 * 8 + threadIdx.x % 4 * 2 + j % 2, transposed);
    for (int k = 0; k < 16; k++) sums[0] += rows[0][k] * column[k], sums[1] += rows[1][k] * column[k];
    upper[j] = keeps ? upper[j] + sums[0] : sums[0], lower[j] = keeps ? lower[j] + sums[1] : sums[1];
  }
}

}  // namespace mock

template <class Half, int N> void wgmma(float* upper, float* lower, unsigned long long a, unsigned long long b, int keeps) {
  float rows[2][16];
  for (int r = 0; r < 2; r++) mock::read_terms<Half>(rows[r], a, threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + 8 * r, false);
  mock::accumulate<Half, N>(upper, lower, rows, b, false, keeps);
}

template <class Half, int N> void wgmma(float* upper, float* lower, const unsigned* a, unsigned long long b) {
  float rows[2][16];
  for (int i = 0; i < 8; i++) {
    int t = i / 2, half = i % 2;
    unsigned long long words = __shfl_sync(~0u, a[2 * half] | (unsigned long long)a[2 * half + 1] << 32, t, 4);
    for (int n = 0; n < 4; n++) rows[n / 2][8 * half + 2 * t + n % 2] = mock::widened<Half>(words >> 16 * n);
  }
  mock::accumulate<Half, N>(upper, lower, rows, b, true, true);
}

inline void pin(float&) {}
inline void pin(unsigned&) {}
inline void open_products() {}
inline void commit_products() {}
template <int PENDING> void await_products() {}
inline void publish_copies() {}

#endif

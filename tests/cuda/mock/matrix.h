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

// Running sums of integers over a block, all of whose threads must call.

inline u32 lanes_below() { return (1u << threadIdx.x % WARP) - 1; }

// Takes each warp's total in `all`. Gives the sum over the warps before, and in `all` over the block.
template <class T> T warps_before(T& all) {
  __shared__ T totals[BLOCK / WARP];
  if (threadIdx.x % WARP == WARP - 1) totals[threadIdx.x / WARP] = all;
  __syncthreads();
  T before = all = 0;
  UNROLLED for (int warp = 0; warp < BLOCK / WARP; warp++) {
    if (warp == threadIdx.x / WARP) before = all;
    all += totals[warp];
  }
  __syncthreads();
  return before;
}

// Gives the sum of `x` over the threads before this one, and in `all` over the block.
template <class T> T threads_before(T x, T& all) {
  int lane = threadIdx.x % WARP;
  all = x;
  UNROLLED for (int gap = 1; gap < WARP; gap *= 2) {
    T other = shuffle(all, lane - gap);
    if (lane >= gap) all += other;
  }
  T within = all - x;
  return within + warps_before(all);
}

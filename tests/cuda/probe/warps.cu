// Shuffles, votes and barriers, in blocks of 96 threads.

struct Three { u8 each[3]; };
struct Mixed { f64 wide; u16 narrow; };

KERNEL {
  STARTED;
  int thread = threadIdx.x, lane = thread % WARP, first = thread - lane;
  EXPECT(__shfl_sync(~0u, thread, 37) == first + 5);
  EXPECT(__shfl_sync(~0u, thread, 9, 8) == thread / 8 * 8 + 1);
  EXPECT(__shfl_up_sync(~0u, thread, 3, 16) == (lane % 16 < 3 ? thread : thread - 3));
  EXPECT(__shfl_down_sync(~0u, thread + 0.5, 5, 8) == 0.5 + (lane % 8 < 3 ? thread + 5 : thread));
  EXPECT(__shfl_xor_sync(~0u, thread, 8, 8) == (lane & 8 ? thread - 8 : thread));
  EXPECT(shuffle(Three{{1, 2, (u8)thread}}, 7).each[2] == first + 7);
  EXPECT(across(Mixed{1, (u16)thread}, 2).narrow == (thread ^ 2));
  EXPECT(shuffle(lane == 4, 4));
  EXPECT(__ballot_sync(~0u, lane % 4 == 1) == 0x22222222);
  EXPECT(__match_any_sync(~0u, (u64)(lane / 8) << 40) == 0xffu << lane / 8 * 8);
  EXPECT(__any_sync(~0u, thread == 40) == (first == 32));
  EXPECT(__all_sync(~0u, thread != 40) == (first != 32));
  EXPECT(__syncthreads_count(thread % 3 == 0) == 32);
  EXPECT(__syncthreads_or(thread == 95));
  EXPECT(!__syncthreads_and(thread != 95));

  auto add = [](int a, int b) { return a + b; };
  EXPECT(fold<4>(thread, add) == thread / 4 * 16 + 6);
  EXPECT(fold<BLOCK>(thread, add) == 95 * 48);

  if (lane < 10) {
    EXPECT(__ballot_sync(0x3ff, true) == 0x3ff);
  } else {
    EXPECT(shuffle(thread, 31, ~0x3ffu) == first + 31);
  }

  // Nothing waits for a thread that has exited.
  if (lane >= 20 || first == 32) return;
  EXPECT(__ballot_sync(~0u, true) == 0xfffff);
  __shared__ int seen[BLOCK];
  seen[thread] = thread;
  __syncthreads();
  EXPECT(seen[thread ^ 64] == (thread ^ 64));
}

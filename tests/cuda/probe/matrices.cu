// A[16][16] B[16][16] on tensor cores, by one warp, from words 4 on and through shared memory.

struct Tiles { u16 a[16][16], b[16][16]; };

inline int a_at(int row, int k) { return (row * 7 + k * k) % 11 - 5; }
inline int b_at(int k, int column) { return (k * 5 + column * column * column) % 13 - 6; }

template <class Half> void multiply(const Arguments& p) {
  int lane = threadIdx.x;
  u64 source = p.out + 16;
  for (int i = lane; i < 256; i += WARP) {
    element<Half>(source, i) = cast<Half>(a_at(i / 16, i % 16));
    element<Half>(source, 256 + i) = cast<Half>(b_at(i / 16, i % 16));
  }
  __syncthreads();
  Tiles& tiles = dynamic_shared<Tiles>();
  // The last row of A is not read, and so is zeros.
  start_copy(&tiles.a[lane / 2][lane % 2 * 8], source + 16 * lane, lane < 30);
  commit_copies();
  start_copy(&tiles.b[lane / 2][lane % 2 * 8], source + 512 + 16 * lane, true);
  commit_copies();
  u32 a[4], b[4];
  await_groups<1>();
  __syncthreads();
  load_matrices<false>(a, &tiles.a[lane % 16][lane / 16 * 8]);
  await_copies();
  __syncthreads();
  load_matrices<true>(b, &tiles.b[lane % 16][lane / 16 * 8]);
  for (int side = 0; side < 2; side++) {
    f32 c[2][2] = {{100, 100}, {100, 100}};
    mma<Half>(c[0], c[1], a, b + 2 * side);
    for (int i = 0; i < 4; i++) {
      int row = lane / 4 + i / 2 * 8, column = side * 8 + lane % 4 * 2 + i % 2, sum = 100;
      for (int k = 0; k < 16 && row < 15; k++) sum += a_at(row, k) * b_at(k, column);
      EXPECT(c[i / 2][i % 2] == sum);
    }
  }
}

KERNEL {
  STARTED;
  multiply<f16>(p);
  multiply<bf16>(p);
  EXPECT(fabs(fast_exp2(3) - 8) < 2e-6f && fast_exp2(-127) == 0 && fast_exp2(-INFINITE) == 0);

  // Ties, a subnormal, an overflow, and on odd lanes a NaN with a sign and a payload.
  Pack<u32, 4> words{{0x3f808000, 0x3f818000, 0x00018000, threadIdx.x % 2 ? 0xff923456 : 0x7f7fffff}};
  Pack<bf16, 4> halves = convert<bf16>(bits<Four>(words));
  EXPECT(bits<u64>(halves) == (threadIdx.x % 2 ? 0xffd200023f823f80 : 0x7f8000023f823f80));
}

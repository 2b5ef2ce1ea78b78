// Tiles of 16-bit floats in shared memory, and their products on tensor cores. It needs matrix.cu and
// warpgroup.cu.
//
// A warp has 16 rows of a product, in the layout of `mma`: with g = lane / 4 and t = lane % 4,
// sums[r][j] is row g + 8r and column j / 2 * 8 + 2t + j % 2. On Hopper four warps start a product
// together and it runs while they go on, so the same calls must be made by all four. Other GPUs
// finish each product in its call.

// Rows of 64 elements, in which the 16-byte pieces change places so that a column of them is spread
// over the banks. It is Hopper's 128-byte swizzle, and must start at a multiple of 1,024 bytes.
template <class T, int ROWS, int COLUMNS> struct Tile {
  static constexpr int PANELS = (COLUMNS + 63) / 64;
  T panels[PANELS][ROWS][64];

  T* at(int row, int column) { return &panels[column / 64][row][(column % 64) ^ (row % 8 * 8)]; }

  // The block starts to fill it from a matrix, with zeros past its `rows` and `columns`.
  void fetch(u64 address, i64 step, int rows, int columns) {
    constexpr int ACROSS = COLUMNS % 64 ? 4 : 8, DOWN = BLOCK / ACROSS;
    int row = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * 8;
    address += (row * step + column) * 2;
    UNROLLED for (int i = 0; i < ROWS; i += DOWN, address += DOWN * step * 2) {
      if (i + DOWN > ROWS && row + i >= ROWS) break;
      UNROLLED for (int j = 0; j < COLUMNS; j += ACROSS * 8) {
        start_copy(at(row, column + j) + i * 64, address + j * 2, row + i < rows && column + j < columns);
      }
    }
  }

  // A warp writes its rows of a product, from `top` on.
  void put(int top, const f32 (&sums)[2][COLUMNS / 4]) {
    int lane = threadIdx.x % WARP;
    UNROLLED for (int r = 0; r < 2; r++) {
      UNROLLED for (int j = 0; j < COLUMNS / 4; j += 2) {
        *(u32*)(at(top + lane / 4 + 8 * r, 4 * j) + lane % 4 * 2) = pair<T>(sums[r][j], sums[r][j + 1]);
      }
    }
    __syncwarp();
  }

  // A warp copies what it has `put` to a matrix, whose first row is the tile's `top`.
  void send(int top, u64 address, i64 step, int rows, int columns) {
    UNROLLED for (int i = 0; i < 16 * COLUMNS / 8; i += WARP) {
      int piece = i + threadIdx.x % WARP, row = piece / (COLUMNS / 8), column = piece % (COLUMNS / 8) * 8;
      if (row < rows && column < columns) memory<Four>(address + (row * step + column) * 2) = *(Four*)at(top + row, column);
    }
  }
};

// The launch has 1,024 bytes to spare for this.
template <class Tiles> Tiles& shared_tiles() {
  struct Room { alignas(16) u8 bytes[sizeof(Tiles) + 1024]; };
  u8* start = dynamic_shared<Room>().bytes;
  return *(Tiles*)(start + -shared_address(start) % 1024);
}

// 16 rows of a left factor in registers.
template <class T, int TERMS> struct Fragments {
  u32 words[TERMS / 16][4];

  template <int ROWS> void read(Tile<T, ROWS, TERMS>& tile, int top) {
    int lane = threadIdx.x % WARP;
    UNROLLED for (int k = 0; k < TERMS; k += 16) load_matrices<false>(words[k / 16], tile.at(top + lane % 16, k + lane / 16 * 8));
  }

  // Two results of `mma` side by side have the layout of its first operand.
  void round(const f32 (&sums)[2][TERMS / 4]) {
    UNROLLED for (int i = 0; i < TERMS / 4; i++) {
      int j = i / 2 * 2;
      words[i / 4][i % 4] = pair<T>(sums[i % 2][j], sums[i % 2][j + 1]);
    }
  }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Where a matrix starts, the bytes between its panels, and the 1,024 between each 8 of its rows.
inline u64 descriptor(const void* start, u32 panel_bytes) {
  u32 low = shared_address(start) >> 4 & 0x3fff | panel_bytes >> 4 << 16;
  return low | (u64)(1024 >> 4 | 1 << 30) << 32;
}

template <class Word, int ROWS, int N> void pin(Word (&words)[ROWS][N]) {
  UNROLLED for (int i = 0; i < ROWS * N; i++) pin(words[i % ROWS][i / ROWS]);
}

// The widest instruction for the columns from `first` on.
constexpr int columns_at(int first, int all) { return all - first >= 128 ? 128 : all - first >= 64 ? 64 : 32; }

template <int N, int FIRST = 0, class Each> void by_instructions(Each each) {
  if constexpr (FIRST < N) {
    struct Span { enum { first = FIRST, columns = columns_at(FIRST, N) }; };
    each(Span{});
    by_instructions<N, FIRST + Span::columns>(each);
  }
}

// sums = a[top..][..] bᵀ, and if `adds` what they held too.
template <class T, int M, int N, int K>
void multiply(f32 (&sums)[2][N / 4], Tile<T, M, K>& a, int top, Tile<T, N, K>& b, bool adds = false) {
  u64 left = descriptor(a.panels[0][top / 64 * 64], 16), right = descriptor(&b, 16);
  pin(sums);
  open_products();
  UNROLLED for (int k = 0; k < K; k += 16) {
    by_instructions<N>([&](auto span) {
      constexpr int first = decltype(span)::first;
      u32 own = (k / 64 * M * 64 + k % 64) / 8, other = ((k / 64 * N + first) * 64 + k % 64) / 8;
      wgmma<T, decltype(span)::columns>(sums[0] + first / 4, sums[1] + first / 4, left + own, right + other, adds || k > 0);
    });
  }
  commit_products();
}

// sums += a b
template <class T, int K, int N> void multiply(f32 (&sums)[2][N / 4], Fragments<T, K>& a, Tile<T, K, N>& b) {
  u64 right = descriptor(&b, K * 128);
  pin(sums);
  pin(a.words);
  open_products();
  UNROLLED for (int k = 0; k < K; k += 16) {
    by_instructions<N>([&](auto span) {
      constexpr int first = decltype(span)::first;
      wgmma<T, decltype(span)::columns>(sums[0] + first / 4, sums[1] + first / 4, a.words[k / 16], right + (first / 64 * K + k) * 8);
    });
  }
  commit_products();
}

// Awaits all products but the latest PENDING. The sums are those of one that is then done.
template <int PENDING, int N> void await_product(f32 (&sums)[2][N]) {
  await_products<PENDING>();
  pin(sums);
}

#else

template <class T, int M, int N, int K>
void multiply(f32 (&sums)[2][N / 4], Tile<T, M, K>& a, int top, Tile<T, N, K>& b, bool adds = false) {
  int lane = threadIdx.x % WARP;
  UNROLLED for (int j = 0; j < N / 4; j++) {
    if (!adds) sums[0][j] = sums[1][j] = 0;
  }
  UNROLLED for (int k = 0; k < K; k += 16) {
    u32 left[4], right[4];
    load_matrices<false>(left, a.at(top + lane % 16, k + lane / 16 * 8));
    UNROLLED for (int n = 0; n < N; n += 16) {
      load_matrices<false>(right, b.at(lane % 8 + lane / 16 * 8, k + lane / 8 % 2 * 8) + n * 64);
      mma<T>(sums[0] + n / 4, sums[1] + n / 4, left, right);
      mma<T>(sums[0] + n / 4 + 2, sums[1] + n / 4 + 2, left, right + 2);
    }
  }
}

template <class T, int K, int N> void multiply(f32 (&sums)[2][N / 4], Fragments<T, K>& a, Tile<T, K, N>& b) {
  int lane = threadIdx.x % WARP;
  UNROLLED for (int k = 0; k < K; k += 16) {
    UNROLLED for (int n = 0; n < N; n += 16) {
      u32 right[4];
      load_matrices<true>(right, b.at(lane % 16, n + lane / 16 * 8) + k * 64);
      mma<T>(sums[0] + n / 4, sums[1] + n / 4, a.words[k / 16], right);
      mma<T>(sums[0] + n / 4 + 2, sums[1] + n / 4 + 2, a.words[k / 16], right + 2);
    }
  }
}

template <int PENDING, int N> void await_product(f32 (&)[2][N]) {}
inline void publish_copies() {}

#endif

// After this the block's products may read all that it has fetched.
inline void await_tiles() {
  await_copies();
  publish_copies();
  __syncthreads();
}

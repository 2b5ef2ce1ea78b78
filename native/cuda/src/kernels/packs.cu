// Packs of rows that have any length and alignment. Takes the index type I.
//
// A row is cut where the addresses of its output are aligned, so its first and last pack may stick
// out. Lanes outside the row hold anything, and are not stored.

template <class T> T clamp(T x, T low, T high) { return x = least(x, high), x > low ? x : low; }

// How far the element at `at` is into an aligned pack.
template <class S, int N> int phase(u64 address, I at) { return ((u32)address / sizeof(S) + at) % N; }

// The pack at `address`, from the aligned packs that hold the bytes at `first` and at `last`. Those
// are wanted lanes, so no load leaves an allocation, which is whole packs.
template <class S, int N> Pack<S, N> shifted(u64 address, u64 first, u64 last) {
  constexpr int BYTES = N * sizeof(S), WORDS = BYTES / 4;
  Pack<u32, WORDS> low = load<u32, WORDS>(first & -(u64)BYTES, 0);
  Pack<u32, WORDS> high = load<u32, WORDS>(last & -(u64)BYTES, 0);
  u32 words[2 * WORDS], by = address;
  UNROLLED for (int w = 0; w < WORDS; w++) words[w] = low.lanes[w], words[WORDS + w] = high.lanes[w];
  UNROLLED for (int step = WORDS / 2; step; step /= 2) {
    UNROLLED for (int w = 0; w < WORDS + step; w++) words[w] = by & 4 * step ? words[w + step] : words[w];
  }
  UNROLLED for (int w = 0; w < WORDS; w++) {
    low.lanes[w] = sizeof(S) < 4 ? __funnelshift_r(words[w], words[w + 1], 8 * by) : words[w];
  }
  return bits<Pack<S, N>>(low);
}

// Stores the lanes of an aligned pack that lie in the row at `row`. Lane 0 is at `column`.
template <class S, int N> void store_within(u64 address, I row, I column, I width, Pack<S, N> x) {
  if (N == 1 || (column >= 0 && column + N <= width)) return store(address, row + column, x);
  u32 wanted = (1u << clamp<I>(width - column, 0, N)) - 1 & ~0u << clamp<I>(-column, 0, N);
  address += (i64)(row + column) * sizeof(S);
  UNROLLED for (int n = 0; n < N; n++) {
    if (wanted >> n & 1) element<S>(address, n) = x.lanes[n];
  }
}

// The random bits at a place of a draw, by Philox 4x32-10.
inline Pack<u32, 4> philox(u64 seed, u64 draw, u64 number) {
  u32 w0 = number, w1 = number >> 32, w2 = draw, w3 = draw >> 32, k0 = seed, k1 = seed >> 32;
  UNROLLED for (int round = 0; round < 10; round++, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
    u64 a = w0 * 0xd2511f53ull, b = w2 * 0xcd9e8d57ull;
    w0 = b >> 32 ^ w1 ^ k0, w2 = a >> 32 ^ w3 ^ k1, w1 = b, w3 = a;
  }
  return {{w0, w1, w2, w3}};
}

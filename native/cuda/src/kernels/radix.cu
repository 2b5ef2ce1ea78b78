// Takes the unsigned type P of counts and positions. What the kernels of a radix sort share. It sorts
// dense lines by a byte of their ranks in each pass, from the lowest.

constexpr int DIGITS = 256, MOST_PASSES = 8;
static_assert(BLOCK == DIGITS, "each digit has a thread");

// It starts as zeros.
struct Progress {
  Operand words;
  i64 lines, passes;

  // Whether two ranks of a line differ in that byte.
  P& is_needed(int pass) const { return element<P>(words.address, pass); }
  P& tiles_begun(int pass) const { return element<P>(words.address, MOST_PASSES + pass); }
  // Those of this thread's digit.
  P& count(i64 line, int pass) const { return row(line * passes + pass); }
  volatile P& notice(i64 tile) const { return row(lines * passes + tile); }

  P& row(i64 number) const { return element<P>(words.address, (1 + number) * DIGITS + threadIdx.x); }
};

inline u32 digit_of(K rank, int pass) { return (u32)(rank >> 8 * pass) & (DIGITS - 1); }

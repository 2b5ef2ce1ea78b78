// What the kernels for groups with few channels share. They take the sums' type W. A thread has a
// strip of R windows down a column, and reads each pixel once for all of them. For that it takes the
// TALL x WIDE taps of a window, the STRIDE and GAP down, and the spreads. A kernel for any window has
// 1 for the first five and 0 for the spreads, and goes through the taps.

// [outer, groups, inner, down, across]
struct Stack {
  Operand x;
  i64 steps[5];

  u64 plane(i64 outer, i64 group, i64 inner) const {
    return x.address + (outer * steps[0] + group * steps[1] + inner * steps[2]) * sizeof(T);
  }
};

// Calls `use` with each window of a strip, tap down, tap across and pixel, from the tap [i, j] on.
template <class Use> void visit(const Images& images, u64 plane, I row, I column, I i, I j, Use use) {
  const Side &down = images.down, &across = images.across;
  I top = row * (I)down.stride + i * (I)down.gap + (I)down.start;
  I left = column * (I)across.stride + j * (I)across.gap + (I)across.start;
  u64 columns[WIDE];
  bool has_column[WIDE];
  UNROLLED for (int n = 0; n < WIDE; n++) {
    I x = left + n * (I)across.gap;
    has_column[n] = has_pixel<SPREAD_ACROSS>(across, x);
    columns[n] = plane + (i64)x * (I)(across.step * sizeof(T));
  }
  UNROLLED for (int line = 0; line <= (R - 1) * STRIDE + (TALL - 1) * GAP; line++) {
    I y = top + line;
    bool has_line = has_pixel<SPREAD_DOWN>(down, y);
    UNROLLED for (int n = 0; n < WIDE; n++) {
      u64 address = columns[n] + (i64)y * (I)(down.step * sizeof(T));
      W pixel = cast<W>(has_line & has_column[n] ? memory<T>(address) : T{});
      UNROLLED for (int r = 0; r < R; r++) {
        int from = line - r * STRIDE;
        if (from >= 0 && from % GAP == 0 && from / GAP < TALL) use(r, from / GAP, n, pixel);
      }
    }
  }
}

// A section of an order up to ROOM, whose state stays in a thread's registers.
//
// A few long lines are cut into pieces. The filter is linear, so the state after a piece is a matrix
// times the state before it, plus what the piece gives from rest:
//
//   PROBE   finds that matrix, and runs each piece from rest;
//   CARRY   turns those into the state before each piece;
//   PIECES  runs each piece from there, and marks its line unless it ends in the next one's state;
//   WHOLE   runs each marked line from start to end, or all if there are no pieces.
//
// So an ill-conditioned or unstable filter, or a NaN, costs time and not accuracy.

enum Phase { PROBE, CARRY, PIECES, WHOLE };

struct Arguments {
  Lines lines;
  // A state for each piece, the matrix by columns, and a mark for each line.
  Operand notes;
  i64 phase, piece, pieces;
};

// Relative to the largest element of a state.
constexpr f64 MOST_MISMATCH = 0x1p-40;
// The samples that are loaded together.
constexpr int AHEAD = 4;

struct State {
  f64 z[ROOM + 1] = {};

  void read(u64 address, i64 index, int order) {
    UNROLLED for (int k = 0; k < ROOM; k++) z[k] = k < order ? element<f64>(address, index * order + k) : 0;
  }

  void write(u64 address, i64 index, int order) const {
    UNROLLED for (int k = 0; k < ROOM; k++) if (k < order) element<f64>(address, index * order + k) = z[k];
  }

  // False if either has a NaN.
  bool is_near(const State& other) const {
    f64 size = 0x1p-960;
    bool near = true;
    UNROLLED for (int k = 0; k < ROOM; k++) size = fmax(size, fabs(z[k]));
    UNROLLED for (int k = 0; k < ROOM; k++) near &= fabs(z[k] - other.z[k]) / size <= MOST_MISMATCH;
    return near;
  }
};

inline void carry(const Arguments& p, i64 line, int order) {
  i64 matrix = p.lines.starts.length * p.pieces;
  State before;
  before.read(p.lines.first.address, line, order);
  for (i64 index = line * p.pieces; index < (line + 1) * p.pieces; index++) {
    State after, column;
    after.read(p.notes.address, index, order);
    before.write(p.notes.address, index, order);
    UNROLLED for (int j = 0; j < ROOM; j++) {
      if (j >= order) break;
      column.read(p.notes.address, matrix + j, order);
      UNROLLED for (int k = 0; k < ROOM; k++) if (k < order) after.z[k] += column.z[k] * before.z[j];
    }
    before = after;
  }
}

KERNEL {
  const Lines& lines = p.lines;
  int order = lines.order;
  i64 count = lines.starts.length, all_pieces = count * p.pieces;
  auto mark = [&](i64 line) -> u64& { return element<u64>(p.notes.address, (all_pieces + order) * order + line); };
  lines.check();
  if (p.phase == CARRY) {
    for (Team team; team.job < count; team.next()) carry(p, team.job, order), mark(team.job) = 0;
    return;
  }

  __shared__ f64 b[ROOM + 1], a[ROOM + 1];
  if (threadIdx.x <= ROOM) b[threadIdx.x] = lines.numerator(threadIdx.x), a[threadIdx.x] = lines.denominator(threadIdx.x);
  __syncthreads();
  i64 jobs = p.phase == PROBE ? all_pieces + order : p.phase == PIECES ? all_pieces : count;
  for (Team team; team.job < jobs; team.next()) {
    bool is_whole = p.phase == WHOLE, is_column = !is_whole && team.job >= all_pieces;
    i64 line = is_whole ? team.job : is_column ? 0 : team.job / p.pieces, at[2];
    i64 start = is_whole || is_column ? 0 : team.job % p.pieces * p.piece;
    i64 end = is_whole ? lines.length : least(start + p.piece, lines.length);
    if (is_whole && p.pieces && !mark(line)) continue;
    lines.starts.locate(line, at);
    State state;
    if (p.phase != PROBE) state.read(is_whole ? lines.first.address : p.notes.address, team.job, order);
    else UNROLLED for (int k = 0; k < ROOM; k++) state.z[k] = team.job - all_pieces == k;

    for (i64 time = start; time < end; time += AHEAD) {
      f64 x[AHEAD];
      UNROLLED for (int i = 0; i < AHEAD; i++) x[i] = time + i < end && !is_column ? lines.read(at, time + i) : 0;
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        if (time + i >= end) break;
        f64 y = fma(b[0], x[i], state.z[0]);
        UNROLLED for (int k = 0; k < ROOM; k++) {
          if (k < order) state.z[k] = fma(-a[k + 1], y, fma(b[k + 1], x[i], state.z[k + 1]));
        }
        if (p.phase != PROBE) lines.write(at, time + i, y);
      }
    }

    if (p.phase == PROBE) {
      state.write(p.notes.address, team.job, order);
    } else if (end == lines.length) {
      state.write(lines.last.address, line, order);
    } else {
      State next;
      next.read(p.notes.address, team.job + 1, order);
      if (!state.is_near(next)) atomicCAS(&mark(line), 0ull, 1ull);
    }
  }
}

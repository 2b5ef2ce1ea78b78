// The scores of up to COUNT rows of floats with each packed row, which is read once. It takes METRIC, and
// FORMAT unless that is 0. A team of `lanes` has two packed rows, and each lane a piece of both at a time.
// The floats wait in shared memory, and are not rounded.

#define RESIDENT 2

enum { DOT, COSINE, EUCLIDEAN };

// The pieces that are staged at a time. A spare word after each spreads the lanes over the banks.
constexpr int STAGED = COUNT == 1 ? 128 : 32, PITCH = 9;

struct Arguments {
  Operand blocks, x, bias, out;
  i64 format, row_step, rows, pieces, lanes, count, x_row_step, x_step, has_bias, bias_step;
};

KERNEL {
  __shared__ Four staged[COUNT][STAGED * PITCH];
  int lanes = p.lanes, lane = threadIdx.x % lanes, count = COUNT == 1 ? 1 : p.count, each = 2 * (BLOCK / lanes);
  auto total = [&](f32 sum) {
    ROLLED for (int gap = lanes / 2; gap; gap /= 2) sum += across(sum, gap);
    return sum;
  };
  bool is_staged = false;
  for (i64 top = (i64)blockIdx.x * each; top < p.rows; top += (i64)gridDim.x * each) {
    i64 row = top + threadIdx.x / lanes * 2;
    f32 sums[2][COUNT] = {}, squares[2] = {}, own_squares[COUNT] = {};
    for (i64 first = 0; first < p.pieces; first += STAGED) {
      int pieces = least(p.pieces - first, (i64)STAGED);
      if (!is_staged) {
        __syncthreads();
        ROLLED for (int t = 0; t < count; t++) {
          ROLLED for (int i = threadIdx.x; i < 32 * pieces; i += BLOCK) {
            staged[t][i / 4 + i / 32].lanes[i % 4] = load<f32>(p.x, t * p.x_row_step + (32 * first + i) * p.x_step);
          }
        }
        __syncthreads();
        is_staged = p.pieces <= STAGED;
      }
      for (int index = lane; index < pieces; index += lanes) {
        Piece both[2];
        UNROLLED for (int r = 0; r < 2; r++) {
          u64 start = p.blocks.address + least(row + r, p.rows - 1) * p.row_step;
          both[r] = piece_of(FORMAT ? FORMAT : p.format, start, first + index);
        }
        UNROLLED for (int n = 0; n < 8; n++) {
          Four w[2] = {both[0].runs[n / 4].weights(n % 4), both[1].runs[n / 4].weights(n % 4)};
          int column = 32 * (index & ~7) + both[0].runs[n / 4].column;
          UNROLLED for (int i = 0; i < 8; i++) {
            if (METRIC == COSINE) squares[i / 4] = fma(w[i / 4].lanes[i % 4], w[i / 4].lanes[i % 4], squares[i / 4]);
          }
          UNROLLED for (int t = 0; t < COUNT; t++) {
            if (t >= count) break;
            Four x = staged[t][column / 4 + column / 32 + n % 4];
            UNROLLED for (int i = 0; i < 8; i++) {
              f32 a = w[i / 4].lanes[i % 4], b = x.lanes[i % 4], &sum = sums[i / 4][t];
              sum = METRIC == EUCLIDEAN ? fma(a - b, a - b, sum) : fma(a, b, sum);
              if (METRIC == COSINE && i < 4) own_squares[t] = fma(b, b, own_squares[t]);
            }
          }
        }
      }
    }
    // The sums move up in turn, so that there is one copy of the stores.
    ROLLED for (int t = 0; t < count; t++) {
      f32 upper = total(sums[0][0]), lower = total(sums[1][0]), score = lane == 0 ? upper : lower;
      if (METRIC == COSINE) {
        upper = total(squares[0]), lower = total(squares[1]);
        f32 lengths = sqrt(lane == 0 ? upper : lower) * sqrt(total(own_squares[0]));
        score /= lengths == 0 ? 1 : lengths;
        if (fabs(score) > 1) score = copysign(1.0f, score);
      }
      if (METRIC == EUCLIDEAN) score = sqrt(score);
      if (lane < 2 && row + lane < p.rows) {
        if (p.has_bias) score += load<f32>(p.bias, (row + lane) * p.bias_step);
        store(p.out, t * p.rows + row + lane, score);
      }
      UNROLLED for (int j = 1; j < COUNT; j++) {
        sums[0][j - 1] = sums[0][j], sums[1][j - 1] = sums[1][j], own_squares[j - 1] = own_squares[j];
      }
    }
  }
}

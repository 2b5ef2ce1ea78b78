// What both convolution kernels take. A convolution and each of its gradients is a product, for each
// group, of a matrix and the patches of some images.

// Where a column or a term lies: in the result or the matrix, in the images, and down and across.
// A column's and a term's last three add up to one pixel.
struct Site { i64 own, plane, y, x; };

struct Arguments {
  Walk<4, RANK> columns, terms;
  Operand matrix, images, bias, out;
  i64 groups, rows, has_bias, bias_step;
  // The steps between rows and between groups.
  i64 matrix_row, matrix_group, out_row, out_group, image_group;
  // Along each side a position moves by `start`, and must then be a multiple of `divisor`.
  struct Side { i64 start, divisor, size, step; } down, across;
  // The terms are summed in parts of `chunk`, which lie `out_part` apart.
  i64 parts, chunk, out_part, lanes;
};

// The walks have three axes and fewer than 2^31 positions, whose divisions are quicker.
Site site(const Walk<4, RANK>& walk, u32 position) {
  u32 rest = position / (u32)walk.sizes[0], outer = rest / (u32)walk.sizes[1];
  i64 i = position - rest * walk.sizes[0], j = rest - outer * walk.sizes[1], at[4];
#pragma unroll
  for (int n = 0; n < 4; n++) {
    at[n] = i * walk.strides[0][n] + j * walk.strides[1][n] + outer * walk.strides[2][n];
  }
  return {at[0], at[1], at[2], at[3]};
}

// Moves `at` along a side, and says whether there is a pixel.
bool reach(const Arguments::Side& side, i64 position, i64& at) {
  position += side.start;
  if (position < 0 || position >= side.size * side.divisor) return false;
  i64 index = side.divisor == 1 ? position : side.divisor == 2 ? position >> 1 : position / side.divisor;
  at += index * side.step;
  return index * side.divisor == position;
}

T pixel(const Arguments& p, i64 group, const Site& column, const Site& term) {
  i64 at = group * p.image_group + column.plane + term.plane;
  bool inside = reach(p.down, column.y + term.y, at) && reach(p.across, column.x + term.x, at);
  return inside ? load<T>(p.images, at) : 0;
}

T factor(const Arguments& p, i64 group, i64 row, const Site& term) {
  return load<T>(p.matrix, group * p.matrix_group + row * p.matrix_row + term.own);
}

void finish(const Arguments& p, i64 part, i64 group, i64 row, const Site& column, T sum) {
  if (p.has_bias) sum += load<T>(p.bias, (group * p.rows + row) * p.bias_step);
  store(p.out, part * p.out_part + group * p.out_group + row * p.out_row + column.own, sum);
}


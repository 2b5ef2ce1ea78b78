// Unpacks rows of blocks into dense, aligned floats of type S. Four neighbours share a piece, so that
// their stores are adjacent.

struct Arguments {
  Operand blocks, out;
  i64 format, row_step, count;
  Divisor pieces;
};

KERNEL {
  for (Team team; team.job < 4 * p.count; team.next()) {
    i64 row = p.pieces.quotient(team.job / 4), index = team.job / 4 - row * p.pieces.size;
    int word = team.job % 4;
    Piece piece = piece_of(p.format, p.blocks.address + row * p.row_step, index);
    UNROLLED for (int r = 0; r < 2; r++) {
      Run run = piece.runs[r];
      UNROLLED for (int i = 1; i < 4; i++) run.codes.lanes[0] = word == i ? run.codes.lanes[i] : run.codes.lanes[0];
      i64 at = 32 * (row * p.pieces.size + (index & ~7ll)) + run.column + 4 * word;
      store<S, 4>(p.out.address, at, convert<S>(run.weights(0)));
    }
  }
}

// Attention of 16-bit floats in one pass, on tensor cores. It takes D, a bound on the features of a
// key and of a value, and the KEYS of a tile. A warp has 16 queries. While it weighs one tile, the
// product of the one before runs and the next arrives.

constexpr int ROWS = BLOCK / 2;

struct Tiles {
  Tile<T, ROWS, D> query;
  Tile<T, KEYS, D> key[2], value[2];
};

KERNEL {
  Tiles& tiles = shared_tiles<Tiles>();
  Share share(p, ROWS);
  int lane = threadIdx.x % WARP, top = shuffle(threadIdx.x / WARP * 16, 0), side = lane % 4 * 2;
  auto fetch = [&](Tile<T, KEYS, D>& tile, u64 head, const Matrix& from, int first, int columns) {
    tile.fetch(head + first * from.row_step * 2, from.row_step, share.end - first, columns);
  };
  Rows<2, D / 4, KEYS> rows(share.first + top + lane / 4);
  if (share.start < share.end) {
    f32 scores[2][KEYS / 4];
    Fragments<T, KEYS> weights;
    u64 queries = share.query + share.first * p.query.row_step * 2;
    tiles.query.fetch(queries, p.query.row_step, p.queries - share.first, p.depth);
    fetch(tiles.key[0], share.key, p.key, share.start, p.depth);
    auto fetch_ahead = [&](int first, int turn) {
      fetch(tiles.value[turn], share.value, p.value, first, p.width);
      if (first + KEYS < share.end) fetch(tiles.key[turn ^ 1], share.key, p.key, first + KEYS, p.depth);
      rows.read_mask(p, share, first + side);
    };
    commit_copies();
    fetch_ahead(share.start, 0);
    commit_copies();
    await_groups<1>();
    publish_copies();
    __syncthreads();
    multiply(scores, tiles.query, top, tiles.key[0]);
    await_product<0>(scores);
    rows.weigh(scores, p, share, share.start, share.start + side);
    int turn = 1;
    // The wait for a product follows the loop's jump, or the compiler would move it before the weighing.
    for (int first = share.start + KEYS; first < share.end; first += KEYS, turn ^= 1) {
      await_product<0>(rows.sums);
      weights.round(scores);
      await_tiles();
      multiply(scores, tiles.query, top, tiles.key[turn]);
      rows.fade_sums();
      multiply(rows.sums, weights, tiles.value[turn ^ 1]);
      fetch_ahead(first, turn);
      await_product<1>(scores);
      rows.weigh(scores, p, share, first, first + side);
    }
    await_product<0>(rows.sums);
    weights.round(scores);
    rows.fade_sums();
    await_tiles();
    multiply(rows.sums, weights, tiles.value[turn ^ 1]);
    await_product<0>(rows.sums);
  }
  u32 spoilt = rows.close(p);
  int own = share.first + top;
  if (p.splits > 1) {
    rows.write_parts(p, share, [=](int j) { return 4 * j + side; });
  } else {
    tiles.query.put(top, rows.sums);
    tiles.query.send(top, share.out + own * p.out.row_step * 2, p.out.row_step, p.queries - own, p.width);
  }
  rows.repair_all(p, share, own, spoilt);
}

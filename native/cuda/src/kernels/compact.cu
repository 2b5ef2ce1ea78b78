// Numbers the elements of each line that pass a test, in order. A block has one chunk of a line. One
// launch counts each chunk, unless lines are not split, and the next one numbers.

struct Chunks {
  Operand counts;
  i64 length, splits, chunk, is_counting;

  i64 line() const { return blockIdx.x / (u32)splits; }
  i64 split() const { return blockIdx.x % (u32)splits; }
};

// `read(i)` gives what `test` needs to say which of the CLASSES, counted from 1, an element is in, or
// 0 for none. `emit(i, class, before)` hears how many of each class come before an element of one.
// `counts` get those in this chunk when counting, and otherwise those up to its end.
template <int CLASSES, int ITEMS, class Read, class Test, class Emit>
void compact(const Chunks& chunks, i64 (&counts)[CLASSES], Read read, Test test, Emit emit) {
  int lane = threadIdx.x % WARP, own = threadIdx.x / WARP * ITEMS * WARP + lane;
  auto count_of = [&](i64 block, int c) -> i64& { return element<i64>(chunks.counts.address, block * CLASSES + c); };
  UNROLLED for (int c = 0; c < CLASSES; c++) {
    counts[c] = 0;
    if (chunks.is_counting || !chunks.split()) continue;
    i64 sum = 0;
    for (int i = threadIdx.x; i < chunks.split(); i += BLOCK) sum += count_of(blockIdx.x - 1 - i, c);
    threads_before(sum, counts[c]);
  }
  i64 start = chunks.split() * chunks.chunk, end = least(start + chunks.chunk, chunks.length);
  for (; start < end; start += BLOCK * ITEMS) {
    int valid = least<i64>(end - start, BLOCK * ITEMS), classes[ITEMS];
    decltype(read(0)) x[ITEMS] = {};
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      if (own + j * WARP < valid) x[j] = read(start + own + j * WARP);
    }
    UNROLLED for (int j = 0; j < ITEMS; j++) classes[j] = own + j * WARP < valid ? test(x[j]) : 0;
    u32 votes[CLASSES][ITEMS];
    i64 next[CLASSES];
    UNROLLED for (int c = 0; c < CLASSES; c++) {
      u32 all = 0;
      if (chunks.is_counting) {
        UNROLLED for (int j = 0; j < ITEMS; j++) all += classes[j] == c + 1;
      } else {
        UNROLLED for (int j = 0; j < ITEMS; j++) all += __popc(votes[c][j] = __ballot_sync(~0u, classes[j] == c + 1));
        next[c] = counts[c] + warps_before(all);
      }
      counts[c] += all;
    }
    if (chunks.is_counting) continue;
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      i64 before[CLASSES];
      UNROLLED for (int c = 0; c < CLASSES; c++) {
        before[c] = next[c] + __popc(votes[c][j] & lanes_below());
        next[c] += __popc(votes[c][j]);
      }
      if (classes[j]) emit(start + own + j * WARP, classes[j], before);
    }
  }
  if (!chunks.is_counting) return;
  UNROLLED for (int c = 0; c < CLASSES; c++) {
    threads_before(counts[c], counts[c]);
    if (threadIdx.x == 0 && chunks.counts.address) count_of(blockIdx.x, c) = counts[c];
  }
}

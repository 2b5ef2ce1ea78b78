// What a kernel that was compiled for the host asks of the mock.
#pragma once

namespace mock {

// What the lanes of a warp do together.
enum Collective {
  SYNC, SHUFFLE, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR, BALLOT, MATCH,
  // These need every lane.
  MMA_F16, MMA_BF16, LOAD_MATRICES, LOAD_MATRICES_TURNED,
};

// A lane's registers for `mma`, and for `ldmatrix`.
struct Fragments { float *upper, *lower; const unsigned *a, *b; };
struct MatrixRow { unsigned* to; const void* row; };

struct Index { unsigned x; };

struct Runtime {
  Index thread, block, threads, blocks;
  void* (*reach)(unsigned long long address, unsigned long bytes, unsigned long alignment);
  void* (*dynamic_shared)(unsigned long bytes);
  // Gives how many threads voted. All must come from the same line.
  int (*barrier)(int line, bool vote);
  // `word` is a value or points at registers. `lane` and `width` are those of a shuffle.
  unsigned long long (*meet)(Collective what, unsigned mask, unsigned long long word, int lane, int width);
  void (*start_copy)(void* to, unsigned long long from, bool reads);
  void (*commit_copies)();
  void (*await_groups)(int pending);
  float (*from_half)(unsigned short bits);
  unsigned short (*to_half)(double value);
};

}  // namespace mock

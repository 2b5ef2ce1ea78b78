// The instructions that the lanes of a warp run together, as the PTX manual defines them.

#include <bit>

#include "grid.h"

using namespace mock;

// What a shuffle reads from a lane that takes no part: a NaN in either width.
constexpr u64 UNDEFINED = 0x7ffdead07fdead00;

// A lane whose source is out of range reads itself.
static int source_of(const Offer& offer, int lane) {
  int first = lane & -offer.width, last = first + offer.width - 1, given = offer.lane & (WARP - 1);
  switch (offer.what) {
    case SHUFFLE_UP: return lane - given >= first ? lane - given : lane;
    case SHUFFLE_DOWN: return lane + given <= last ? lane + given : lane;
    case SHUFFLE_XOR: return (lane ^ given) <= last ? lane ^ given : lane;
    default: return first + (given & (offer.width - 1));
  }
}

static void multiply(const Offer* lanes, bool is_f16) {
  auto half = [=](unsigned word, int which) {
    unsigned bits = word >> 16 * which & 0xffff;
    return is_f16 ? from_half(bits) : std::bit_cast<float>(bits << 16);
  };
  float a[16][16], b[16][8], product[16][8] = {};
  for (unsigned lane = 0; lane < WARP; lane++) {
    auto& own = *(const Fragments*)lanes[lane].word;
    int group = lane >> 2, member = lane % 4;
    for (int i = 0; i < 8; i++) {
      int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      a[row][member * 2 + (i & 1) + (i >= 4 ? 8 : 0)] = half(own.a[i / 2], i % 2);
    }
    for (int i = 0; i < 4; i++) b[member * 2 + (i & 1) + (i >= 2 ? 8 : 0)][group] = half(own.b[i / 2], i % 2);
  }
  for (int row = 0; row < 16; row++) {
    for (int k = 0; k < 16; k++) {
      for (int column = 0; column < 8; column++) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (unsigned lane = 0; lane < WARP; lane++) {
    auto& own = *(const Fragments*)lanes[lane].word;
    for (int i = 0; i < 2; i++) {
      own.upper[i] += product[lane >> 2][lane % 4 * 2 + i];
      own.lower[i] += product[(lane >> 2) + 8][lane % 4 * 2 + i];
    }
  }
}

static const char* load_matrices(const Offer* lanes, bool turned) {
  unsigned short matrices[4][8][8];
  for (unsigned lane = 0; lane < WARP; lane++) {
    const void* row = ((const MatrixRow*)lanes[lane].word)->row;
    if (!is_shared_row(row)) return "a row of ldmatrix is aligned, and in shared memory";
    memcpy(matrices[lane / 8][lane % 8], row, 16);
  }
  for (unsigned lane = 0; lane < WARP; lane++) {
    for (int i = 0; i < 4; i++) {
      auto at = [&](int column) -> unsigned { return turned ? matrices[i][column][lane / 4] : matrices[i][lane / 4][column]; };
      ((const MatrixRow*)lanes[lane].word)->to[i] = at(lane % 4 * 2) | at(lane % 4 * 2 + 1) << 16;
    }
  }
  return nullptr;
}

const char* resolve(Offer* lanes, unsigned present) {
  Collective what = lanes[std::countr_zero(present)].what;
  if (what >= MMA_F16 && present != ~0u) return "all lanes of a warp run a matrix instruction";
  auto each = [=](auto visit) {
    for (unsigned rest = present; rest; rest &= rest - 1) visit(std::countr_zero(rest));
  };
  auto holders = [&](u64 word) {
    unsigned found = 0;
    each([&](int lane) { found |= unsigned(lanes[lane].word == word) << lane; });
    return found;
  };
  const char* rule = nullptr;
  switch (what) {
    case SYNC: break;
    case BALLOT: each([&, votes = holders(1)](int lane) { lanes[lane].result = votes; }); break;
    case MATCH: each([&](int lane) { lanes[lane].result = holders(lanes[lane].word); }); break;
    case MMA_F16: case MMA_BF16: multiply(lanes, what == MMA_F16); break;
    case LOAD_MATRICES: case LOAD_MATRICES_TURNED: return load_matrices(lanes, what == LOAD_MATRICES_TURNED);
    default:
      each([&](int lane) {
        unsigned width = lanes[lane].width, source = source_of(lanes[lane], lane) % WARP;
        if (width - 1 >= WARP || width & (width - 1)) rule = "the width of a shuffle is a power of two up to 32";
        lanes[lane].result = present >> source & 1 ? lanes[source].word : UNDEFINED;
      });
  }
  return rule;
}

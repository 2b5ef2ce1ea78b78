// Reads the block formats of GGUF, whose layouts the CPU's `unpack.rs` describes. A piece is two runs of
// 16 weights that share their bytes, and a row of n elements has n / 32 of them.

enum { Q4_0 = 2, Q5_0 = 6, Q8_0 = 8, Q4_K = 12, Q5_K = 13, Q6_K = 14 };

constexpr u32 NIBBLES = 0x0f0f0f0f;
typedef Pack<u32, 4> Sixteen;

// A weight is scale * (code - offset) - minimum.
struct Run {
  Sixteen codes;
  f32 scale, minimum, offset;
  int column;

  // A byte in the mantissa of 2^23 is exact, and quicker than the instruction that converts an integer.
  Four weights(int word) const {
    Four four;
    UNROLLED for (int i = 0; i < 4; i++) {
      f32 code = bits<f32>(__byte_perm(codes.lanes[word], 0x4b000000, 0x7440 + i)) - (0x1p23f + offset);
      four.lanes[i] = fma(scale, code, -minimum);
    }
    return four;
  }
};

struct Piece { Run runs[2]; };

inline f32 half_at(u64 address) { return cast<f32>(memory<f16>(address)); }

// From an even address, in five loads that touch no other byte.
inline Sixteen sixteen_at(u64 address) {
  bool is_late = address & 2;
  u64 inner = address + (address & 2);
  u32 a = memory<u32>(inner), b = memory<u32>(inner + 4), c = memory<u32>(inner + 8);
  u32 other = memory<u16>(is_late ? address : address + 12), last = memory<u16>(address + 14);
  if (!is_late) return {{a, b, c, other | last << 16}};
  return {{other | a << 16, __funnelshift_r(a, b, 16), __funnelshift_r(b, c, 16), c >> 16 | last << 16}};
}

// Rows start at even addresses, and in Q4_K and Q5_K at multiples of 16. Columns count from the start of
// the piece's own 256.
inline Piece piece_of(int format, u64 row, i64 piece) {
  Piece got;
  int own = piece & 7;
  if (format == Q4_K || format == Q5_K) {
    int bytes = format == Q4_K ? 144 : 176;
    u64 block = row + (piece >> 3) * bytes;
    Sixteen head = load<u32, 4>(block, 0), low = load<u32, 4>(block + bytes - 128, 4 * own);
    Sixteen high = format == Q5_K ? load<u32, 4>(block + 16, own % 2 * 4) : Sixteen{};
    UNROLLED for (int r = 0; r < 2; r++) {
      int group = own / 2 * 2 + r, at = group % 4 * 8;
      auto factor = [&](int kind) {
        u32 early = head.lanes[1 + kind] >> at, late = head.lanes[3] >> (at + 4 * kind);
        f32 steps = group < 4 ? early & 63 : (late & 15) | (early >> 2 & 48);
        return cast<f32>(f16{(u16)(head.lanes[0] >> 16 * kind)}) * steps;
      };
      got.runs[r] = {{}, factor(0), factor(1), 0, 32 * group + own % 2 * 16};
      UNROLLED for (int i = 0; i < 4; i++) {
        got.runs[r].codes.lanes[i] = (low.lanes[i] >> 4 * r & NIBBLES) | (high.lanes[i] >> group & 0x01010101) << 4;
      }
    }
  } else if (format == Q6_K) {
    u64 block = row + (piece >> 3) * 210;
    Sixteen low = sixteen_at(block + 16 * own), high = sixteen_at(block + 128 + own / 4 * 32 + own % 2 * 16);
    f32 unit = half_at(block + 208);
    UNROLLED for (int r = 0; r < 2; r++) {
      int group = own / 4 * 8 + own % 4 + 4 * r;
      got.runs[r] = {{}, unit * memory<i8>(block + 192 + group), 0, 32, 16 * group};
      UNROLLED for (int i = 0; i < 4; i++) {
        got.runs[r].codes.lanes[i] = (low.lanes[i] >> 4 * r & NIBBLES) | (high.lanes[i] >> (group & 6) & 0x03030303) << 4;
      }
    }
  } else {
    int bytes = format == Q8_0 ? 34 : format == Q5_0 ? 22 : 18;
    u64 block = row + piece * bytes;
    Sixteen last = sixteen_at(block + bytes - 16), first = format == Q8_0 ? sixteen_at(block + 2) : last;
    f32 scale = half_at(block), offset = format == Q8_0 ? 128 : format == Q5_0 ? 16 : 8;
    UNROLLED for (int r = 0; r < 2; r++) {
      u32 fifths = format == Q5_0 ? memory<u16>(block + 2 + 2 * r) : 0;
      got.runs[r] = {{}, scale, 0, offset, 32 * own + 16 * r};
      UNROLLED for (int i = 0; i < 4; i++) {
        // The product moves each of four bits to a byte of its own.
        u32 word = (r ? last : first).lanes[i], fifth = (fifths >> 4 * i & 15) * 0x02040810 & 0x10101010;
        got.runs[r].codes.lanes[i] = format == Q8_0 ? word ^ 0x80808080 : (word >> 4 * r & NIBBLES) | fifth;
      }
    }
  }
  return got;
}

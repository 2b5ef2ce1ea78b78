// Packs dense floats into Q8_0, Q4_0 or Q5_0, as the CPU's `pack.rs` does. A warp has a block, and a lane
// an element.

struct Arguments {
  Operand x, out;
  i64 format, blocks;
};

KERNEL {
  int bytes = p.format == Q8_0 ? 34 : p.format == Q5_0 ? 22 : 18;
  f32 centre = p.format == Q5_0 ? 16 : 8;
  for (Team team(WARP); team.job < p.blocks; team.next()) {
    f32 x = load<f32>(p.x, team.job * WARP + team.lane);
    // As an integer, the size of a NaN is the largest.
    u32 size = bits<u32>(x) & ~0u >> 1, most = fold<WARP>(size, [](u32 a, u32 b) { return a > b ? a : b; });
    f32 peak = shuffle(x, __ffs(__ballot_sync(~0u, size == most)) - 1);
    f32 scale = p.format == Q8_0 ? fabs(peak) / 127 : peak / -centre, factor = scale == 0 ? 0 : 1 / scale;
    f32 whole = p.format == Q8_0 ? round(x * factor) : trunc(x * factor + (centre + 0.5f));
    u32 code = bits<u32>(whole + 0x1.8p23f) & 255;
    u64 block = p.out.address + team.job * bytes;
    if (p.format != Q8_0) {
      code = least<u32>(code, 2 * centre - 1);
      u32 fifths = __ballot_sync(~0u, code > 15);
      if (p.format == Q5_0 && team.lane < 4) memory<u8>(block + 2 + team.lane) = fifths >> 8 * team.lane;
      code = (across(code, 16) & 15) | code << 4;
    }
    if (p.format == Q8_0 || team.lane >= 16) memory<u8>(block + bytes - 32 + team.lane) = code;
    if (team.lane < 2) memory<u8>(block + team.lane) = cast<f16>(scale).bits >> 8 * team.lane;
  }
}

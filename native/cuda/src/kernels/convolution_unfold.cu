// Writes the windows as [groups, channels, taps down, taps across, images * windows], in rows that are
// `pitch` apart. A thread has one window of one channel.

struct Arguments {
  Images images;
  Operand out;
  i64 length, pitch;
  Divisor columns, channels, area, width;
};

KERNEL {
  const Side &down = p.images.down, &across = p.images.across;
  for (Team team; team.job < p.length; team.next()) {
    I plane = p.columns.quotient((I)team.job), column = p.columns.remainder((I)team.job), place = p.area.remainder(column);
    u64 from = p.images.plane(p.area.quotient(column), p.channels.quotient(plane), p.channels.remainder(plane));
    u64 to = p.out.address + (plane * down.taps * across.taps * p.pitch + column) * sizeof(T);
    I y = p.width.quotient(place) * (I)down.stride + (I)down.start;
    I left = p.width.remainder(place) * (I)across.stride + (I)across.start;
    for (I i = 0; i < (I)down.taps; i++, y += (I)down.gap) {
      u64 line = from + y * down.step * sizeof(T);
      // The loads of a few taps come before their stores.
      for (I j = 0; j < (I)across.taps; j += 4) {
        T taps[4];
        UNROLLED for (int n = 0; n < 4; n++) {
          I x = left + (j + n) * (I)across.gap;
          bool inside = j + n < (I)across.taps && has_pixel<1>(down, y) && has_pixel<1>(across, x);
          taps[n] = inside ? element<T>(line, x * across.step) : 0;
        }
        UNROLLED for (int n = 0; n < 4; n++) {
          if (j + n < (I)across.taps) memory<T>(to) = taps[n], to += p.pitch * sizeof(T);
        }
      }
    }
  }
}

// The windows of images that `convolution_pack` has made. It takes their type T.

constexpr int V = 16 / sizeof(T), STAGES = 3;

// [images, groups, height, width, channels]. Steps count vectors, and a term is one of a window's.
struct Packed {
  Operand x;
  // The windows of an image and of a row, the vectors of a pixel, and the taps of a row.
  Divisor area, width, vectors, taps;
  i64 image_step, group_step, window_down, window_across, tap_down, tap_across;

  u32 start_of(u32 group, u32 window) const {
    u32 place = area.remainder(window);
    return area.quotient(window) * (u32)image_step + group * (u32)group_step +
           width.quotient(place) * (u32)window_down + width.remainder(place) * (u32)window_across;
  }

  u32 offset_of(u32 term) const {
    u32 tap = vectors.quotient(term);
    return taps.quotient(tap) * (u32)tap_down + taps.remainder(tap) * (u32)tap_across + vectors.remainder(term);
  }

  u64 at(u32 start, u32 offset) const { return x.address + (start + offset) * 16ull; }
};

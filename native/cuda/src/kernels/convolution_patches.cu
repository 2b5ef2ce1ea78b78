// A convolution as a product whose right factor is gathered, a vector at a time, from images that
// `convolution_pack` has made. It takes their type T. A block has FILTERS x PIXELS results.

constexpr int V = 16 / sizeof(T), PIXELS = 128, STAGES = 3;

// The images are [images, groups, height, width, channels], the weights [groups, filters, terms], and
// the result is dense. Steps count vectors.
struct Arguments {
  Operand images, weights, out, bias;
  i64 has_bias, bias_step, filters, pixels, terms;
  Divisor runs, groups, area, width;
  // Between images, between groups, and between the windows down and across.
  i64 image_step, group_step, window_down, window_across;
  // The vectors of a pixel, the taps of a row, and the steps between taps.
  Divisor vectors, taps;
  i64 tap_down, tap_across;
};

// Where a block is, and the windows of N of its pixels, DOWN apart, that a thread copies from.
template <int FILTERS, int N, int DOWN> struct Patches {
  u32 filter, group, pixel, starts[N];

  Patches(const Arguments& p, int row) {
    // Neighbouring blocks share their pixels.
    u32 rest = p.runs.quotient(blockIdx.x);
    filter = p.runs.remainder(blockIdx.x) * FILTERS, group = p.groups.remainder(rest);
    pixel = p.groups.quotient(rest) * PIXELS;
    UNROLLED for (int i = 0; i < N; i++) {
      u32 own = least<u32>(pixel + row + i * DOWN, p.pixels - 1), place = p.area.remainder(own);
      starts[i] = p.area.quotient(own) * (u32)p.image_step + group * (u32)p.group_step +
                  p.width.quotient(place) * (u32)p.window_down + p.width.remainder(place) * (u32)p.window_across;
    }
  }

  u64 weights(const Arguments& p) const { return p.weights.address + (group * p.filters + filter) * p.terms * 16; }

  // `place` gives where row i goes.
  template <class Place> void fetch(const Arguments& p, u32 term, Place place) const {
    u32 tap = p.vectors.quotient(term);
    u32 offset = p.taps.quotient(tap) * (u32)p.tap_down + p.taps.remainder(tap) * (u32)p.tap_across +
                 p.vectors.remainder(term);
    UNROLLED for (int i = 0; i < N; i++) start_copy(place(i), p.images.address + (starts[i] + offset) * 16ull, term < p.terms);
  }

  f32 bias(const Arguments& p, u32 row) const {
    bool has = p.has_bias && filter + row < p.filters;
    return has ? cast<f32>(element<T>(p.bias.address, (group * p.filters + filter + row) * p.bias_step)) : 0;
  }

  // That of the block's first filter at one of its pixels.
  u64 result(const Arguments& p, u32 column) const {
    u32 own = pixel + column;
    i64 plane = (p.area.quotient(own) * p.groups.size + group) * p.filters + filter;
    return p.out.address + (plane * p.area.size + p.area.remainder(own)) * sizeof(T);
  }
};

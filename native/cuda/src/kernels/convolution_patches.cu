// A convolution as a product whose right factor is gathered, a vector at a time. A block has
// FILTERS x PIXELS results.

constexpr int PIXELS = 128;

// The weights are [groups, filters, terms, V], and the result is dense.
struct Arguments {
  Packed images;
  Operand weights, out, bias;
  i64 has_bias, bias_step, filters, pixels, terms;
  Divisor runs, groups;
};

// Where a block is, and the windows of N of its pixels, DOWN apart, that a thread copies from.
template <int FILTERS, int N, int DOWN> struct Patches {
  u32 filter, group, pixel, starts[N];

  Patches(const Arguments& p, int row) {
    // Neighbouring blocks share their pixels.
    u32 rest = p.runs.quotient(blockIdx.x);
    filter = p.runs.remainder(blockIdx.x) * FILTERS, group = p.groups.remainder(rest);
    pixel = p.groups.quotient(rest) * PIXELS;
    UNROLLED for (int i = 0; i < N; i++) starts[i] = p.images.start_of(group, least<u32>(pixel + row + i * DOWN, p.pixels - 1));
  }

  u64 weights(const Arguments& p) const { return p.weights.address + (group * p.filters + filter) * p.terms * 16; }

  // `place` gives where row i goes.
  template <class Place> void fetch(const Arguments& p, u32 term, Place place) const {
    u32 offset = p.images.offset_of(term);
    UNROLLED for (int i = 0; i < N; i++) start_copy(place(i), p.images.at(starts[i], offset), term < p.terms);
  }

  f32 bias(const Arguments& p, u32 row) const {
    bool has = p.has_bias && filter + row < p.filters;
    return has ? cast<f32>(element<T>(p.bias.address, (group * p.filters + filter + row) * p.bias_step)) : 0;
  }

  // That of the block's first filter at one of its pixels.
  u64 result(const Arguments& p, u32 column) const {
    u32 own = pixel + column;
    i64 plane = (p.images.area.quotient(own) * p.groups.size + group) * p.filters + filter;
    return p.out.address + (plane * p.images.area.size + p.images.area.remainder(own)) * sizeof(T);
  }
};

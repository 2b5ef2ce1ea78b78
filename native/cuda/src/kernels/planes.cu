// What the kernels of images share. A team of LANES threads makes one pixel in each of PLANES
// channels, which share the arithmetic of positions and whose loads overlap.
//
// Takes those, I, the input's type S, the output's D, and T to compute in. If PACKED, the input's
// channels are adjacent and load as vectors, and SPREAD neighbouring teams take the same pixel.

// With more blocks there would be too few registers for a thread's loads to overlap.
#define RESIDENT (sizeof(T) + sizeof(I) > 8 ? 2 : 4)

// The strides of images, channels, rows and columns.
struct Images { Operand first; i64 image, channel, down, across; };

// The output is dense.
struct Frame {
  Images x;
  Operand out;
  Divisor width, area, groups;
  i64 channels, teams;
};

template <class V> struct Values { V of[PLANES]; };

struct Pixel {
  I image, channel, y, x;
  int lane;
  // A team that is not wanted stands on another's pixel, and stores nothing.
  bool wanted;

  explicit Pixel(const Frame& f) : lane(threadIdx.x % LANES) {
    I team = (I)blockIdx.x * (BLOCK / LANES) + (I)(threadIdx.x / LANES);
    wanted = team < (I)f.teams;
    I position = least<I>(team, f.teams - 1) / SPREAD, rest = f.area.quotient(position);
    I place = position - rest * (I)f.area.size;
    y = f.width.quotient(place), x = place - y * (I)f.width.size;
    image = f.groups.quotient(rest);
    channel = ((rest - image * (I)f.groups.size) * SPREAD + team % SPREAD) * PLANES;
    if (channel >= (I)f.channels) channel = 0, wanted = false;
  }

  template <class V> void put(const Frame& f, Values<V> values) const {
    I area = f.area.size, at = (image * (I)f.channels + channel) * area + y * (I)f.width.size + x;
    int count = wanted && lane == 0 ? least<I>(PLANES, f.channels - channel) : 0;
    UNROLLED for (int c = 0; c < PLANES; c++) {
      if (c < count) element<D>(f.out.address, at + c * area) = cast<D>(values.of[c]);
    }
  }
};

// Reads the channels of a pixel's team, as V.
template <class Stored = S, class V = T, bool IN_PACKS = PACKED> struct Planes {
  u64 planes[PLANES];
  I down, across;

  Planes(const Images& images, const Frame& f, const Pixel& pixel) : down(images.down), across(images.across) {
    UNROLLED for (int c = 0; c < PLANES; c++) {
      I channel = IN_PACKS ? pixel.channel + c : least<I>(pixel.channel + c, f.channels - 1);
      I at = pixel.image * (I)images.image + channel * (IN_PACKS ? 1 : (I)images.channel);
      planes[c] = images.first.address + (i64)at * sizeof(Stored);
    }
  }

  Values<V> operator()(I y, I x) const {
    constexpr int N = !IN_PACKS ? 1 : PLANES * sizeof(Stored) < 16 ? PLANES : 16 / sizeof(Stored);
    Values<V> values;
    UNROLLED for (int c = 0; c < PLANES; c += N) {
      Pack<Stored, N> pack = load<Stored, N>(planes[c], y * down + x * across);
      UNROLLED for (int n = 0; n < N; n++) values.of[c + n] = cast<V>(pack.lanes[n]);
    }
    return values;
  }
};

// How a pool moves along an axis.
struct Side {
  Divisor stride;
  i64 pixels, windows, size, padding;

  I start(I window) const { return window * (I)stride.size - (I)padding; }
  // The windows that hold a pixel.
  I first(I pixel) const { return pixel + (I)padding < (I)size ? 0 : stride.quotient<I>(pixel + padding - size) + 1; }
  I last(I pixel) const { return least<I>(stride.quotient<I>(pixel + padding), windows - 1); }
};

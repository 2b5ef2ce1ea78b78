// The gradient of a pool. Each pixel gathers from its windows, so no sum needs an atomic.
// Takes what `planes.cu` does, and OF_LARGEST with the type P of its places.

struct Arguments {
  Frame frame;
  Side down, across;
  // A window's size, as a T.
  u64 area;
  // Of each window's largest pixel, in its plane.
  Images places;
};

KERNEL {
  Pixel pixel(p.frame);
  if (!pixel.wanted) return;
  Planes<> gradients(p.frame.x, p.frame, pixel);
  Planes<P, I, false> places(p.places, p.frame, pixel);
  I bottom = p.down.last(pixel.y), left = p.across.first(pixel.x), right = p.across.last(pixel.x);
  I own = pixel.y * (I)p.across.pixels + pixel.x;
  Values<T> total = {};
  ROLLED for (I y = p.down.first(pixel.y); y <= bottom; y++) {
    Values<T> sum = {};
    ROLLED for (I x = left; x <= right; x++) {
      Values<T> shares = gradients(y, x);
      Values<I> winners;
      if constexpr (OF_LARGEST) winners = places(y, x);
      UNROLLED for (int c = 0; c < PLANES; c++) {
        if constexpr (!OF_LARGEST) sum.of[c] += shares.of[c];
        else total.of[c] += winners.of[c] == own ? shares.of[c] : 0;
      }
    }
    if constexpr (!OF_LARGEST) {
      UNROLLED for (int c = 0; c < PLANES; c++) total.of[c] += sum.of[c];
    }
  }
  if constexpr (!OF_LARGEST) {
    UNROLLED for (T& value : total.of) value /= bits<T>(p.area);
  }
  pixel.put(p.frame, total);
}

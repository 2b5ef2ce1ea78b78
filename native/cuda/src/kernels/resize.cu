// Takes the nearest pixel, or with BLENDS a blend of the four nearest. See `planes.cu`.

struct Arguments {
  Frame frame;
  Scale down, across;
};

template <class W> Values<W> mix(Values<W> a, Values<W> b, W weight) {
  UNROLLED for (int c = 0; c < PLANES; c++) a.of[c] = a.of[c] * (1 - weight) + b.of[c] * weight;
  return a;
}

KERNEL {
  Pixel pixel(p.frame);
  if (!pixel.wanted) return;
  Planes<> planes(p.frame.x, p.frame, pixel);
  if constexpr (BLENDS) {
    I top, bottom, left, right;
    T down = p.down.linear<T>(pixel.y, top, bottom), across = p.across.linear<T>(pixel.x, left, right);
    Values<T> upper = mix(planes(top, left), planes(top, right), across);
    pixel.put(p.frame, mix(upper, mix(planes(bottom, left), planes(bottom, right), across), down));
  } else {
    pixel.put(p.frame, planes(p.down.nearest(pixel.y), p.across.nearest(pixel.x)));
  }
}

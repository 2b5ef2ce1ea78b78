// Where a pixel of a resized image comes from, with the CPU's arithmetic. Takes I and the type T.

// Along one axis.
struct Scale {
  i64 from, to;
  // For `nearest` a float32, whose rounding decides pixels on a boundary; for `linear` a T.
  u64 factor, centre;

  I nearest(I position) const {
    return from == to ? position : (I)least<u64>((f32)position * bits<f32>(factor), from - 1);
  }

  // The two positions, and the weight of the second.
  template <class W> W linear(I position, I& first, I& second) const {
    W source = bits<W>(factor) * ((W)position + bits<W>(centre)) - bits<W>(centre);
    first = least<I>(source, from - 1), second = least<I>(first + 1, from - 1);
    W weight = source - (W)first;
    return weight < 0 ? 0 : least<W>(weight, 1);
  }
};

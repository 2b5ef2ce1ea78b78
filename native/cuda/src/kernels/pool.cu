// Takes what `planes.cu` does, and POOLING. A team's lanes share out the pixels of a window.

enum Pooling { Average, Largest, Place };

struct Arguments {
  Frame frame;
  Side down, across;
  // A window's size, as a T.
  u64 area;
};

// The first of equal pixels wins, or the last NaN, as in PyTorch.
struct Best {
  T value;
  I place;

  void merge(Best other) {
    bool is_nan = value != value;
    bool wins = other.value != other.value ? !is_nan || other.place > place
                                           : other.value > value || (other.value == value && other.place < place);
    if (wins) *this = other;
  }
};

KERNEL {
  Pixel pixel(p.frame);
  Planes<> planes(p.frame.x, p.frame, pixel);
  I top = p.down.start(pixel.y), left = p.across.start(pixel.x);
  I bottom = least<I>(top + p.down.size, p.down.pixels), right = least<I>(left + p.across.size, p.across.pixels);
  top = top < 0 ? 0 : top, left = left < 0 ? 0 : left;
  I width = right - left, y = top, x = left, rows = 0, columns = 1;
  if constexpr (LANES > 1) {
    int span = least<I>(width, LANES + 1);
    y += pixel.lane / span, x += pixel.lane % span, rows = LANES / span, columns = LANES % span;
  }
  Values<T> result;
  Values<I> places;
  UNROLLED for (int c = 0; c < PLANES; c++) {
    result.of[c] = POOLING == Average ? 0 : -infinity(), places.of[c] = top * (I)p.across.pixels + left;
  }
  while (y < bottom) {
    Values<T> values = planes(y, x);
    UNROLLED for (int c = 0; c < PLANES; c++) {
      T value = values.of[c];
      if constexpr (POOLING == Average) result.of[c] += value;
      else if (value > result.of[c] || value != value) result.of[c] = value, places.of[c] = y * (I)p.across.pixels + x;
    }
    y += rows, x += columns;
    if (x >= right) x -= width, y++;
  }
  UNROLLED for (int c = 0; c < PLANES; c++) {
    T& value = result.of[c];
    if constexpr (POOLING == Average) {
      value = fold<LANES>(value, [](T a, T b) { return a + b; }) / bits<T>(p.area);
    } else if constexpr (POOLING == Largest) {
      value = fold<LANES>(value, [](T a, T b) { return a > b || a != a ? a : b; });
    } else {
      places.of[c] = merged<LANES>(Best{value, places.of[c]}).place;
    }
  }
  if constexpr (POOLING == Place) pixel.put(p.frame, places);
  else pixel.put(p.frame, result);
}

// What both pooling kernels take. A thread makes one element of a dense result.

struct Side {
  // The pixels and the windows, and the step between the elements that are read.
  i64 pixels, windows, size, stride, padding, step;

  i64 start(i64 window) const { return window * stride < padding ? 0 : window * stride - padding; }
  i64 end(i64 window) const { return least(window * stride - padding + size, pixels); }
  // The windows that hold a pixel.
  i64 first(i64 pixel) const { return pixel + padding < size ? 0 : (pixel + padding - size) / stride + 1; }
  i64 last(i64 pixel) const { return least((pixel + padding) / stride, windows - 1); }
};

enum { AVERAGE, LARGEST, PLACE };

struct Arguments {
  Walk<1, RANK> planes;
  Operand x, out;
  Side down, across;
  i64 pooling;
  // For the gradient of a maximum: the dense int64 result of PLACE.
  u64 places;
};


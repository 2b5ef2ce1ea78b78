// Images with any strides, as a window sees them. It takes the elements' type T and the positions' I.

// The place of a tap is window * stride + tap * gap + start. Only each `spread`th place has a pixel,
// which serves the gradient of a strided convolution.
struct Side { i64 size, step, taps, stride, gap, start, spread; };

// [images, groups, channels, height, width]
struct Images {
  Operand x;
  i64 image_step, group_step, channel_step;
  Side down, across;

  u64 plane(i64 image, i64 group, i64 channel) const {
    return x.address + (image * image_step + group * group_step + channel * channel_step) * sizeof(T);
  }
};

// Turns a place into a pixel's index, and says whether there is one. A SPREAD of 0 is the side's own.
template <int SPREAD> bool has_pixel(const Side& side, I& place) {
  I spread = SPREAD ? SPREAD : side.spread;
  if (SPREAD == 1) return sizeof(I) == 4 ? (u32)place < (u32)side.size : (u64)place < (u64)side.size;
  if (place < 0) return false;
  if (spread > 1) {
    if (place % spread) return false;
    place /= spread;
  }
  return place < (I)side.size;
}

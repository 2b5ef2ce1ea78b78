// Copies stacks of images so that the channels of a pixel are adjacent and fill whole vectors, with
// zeros around them. It takes RANK and the elements' type T. The result has under 2^31 elements.

constexpr int V = 16 / sizeof(T);

struct Arguments {
  Walk<1, RANK> images;
  Operand x, out;
  // Whether the images have their channels in whole vectors already.
  i64 has_vectors, channels, channel_step, vectors;
  // Where each side of the image starts on that of the result.
  struct Side { i64 start, size, step; } down, across;
  // A thread writes two vectors, which fill a sector, and its neighbours take the next pixels.
  Divisor width, area, runs;
};

KERNEL {
  u32 job = blockIdx.x * BLOCK + threadIdx.x, plane = p.area.quotient(job), pixel = job - plane * (u32)p.area.size;
  u32 image = p.runs.quotient(plane), first = (plane - image * (u32)p.runs.size) * 2;
  if (image >= p.images.length) return;
  i64 at[1], y = p.width.quotient(pixel) - p.down.start, x = p.width.remainder(pixel) - p.across.start;
  p.images.locate(image, at);
  int left = (u64)y < p.down.size && (u64)x < p.across.size ? p.channels - first * V : 0;
  u64 from = p.x.address + (at[0] + y * p.down.step + x * p.across.step + first * V * p.channel_step) * sizeof(T);
  Pack<T, V> vectors[2];
  if (p.has_vectors) {
    UNROLLED for (int i = 0; i < 2; i++) vectors[i] = i * V < left ? load<T, V>(from, i * V) : Pack<T, V>{};
  } else {
    UNROLLED for (int i = 0; i < 2 * V; i++, from += p.channel_step * sizeof(T)) {
      vectors[i / V].lanes[i % V] = i < left ? memory<T>(from) : 0;
    }
  }
  u32 to = (image * (u32)p.area.size + pixel) * (u32)p.vectors + first;
  store<T, V>(p.out.address, to * V, vectors[0]);
  if (first + 1 < p.vectors) store<T, V>(p.out.address, (to + 1) * V, vectors[1]);
}

// The reverse of `convolution_unfold`: a thread sums what the windows hold for one pixel. It takes the
// type W of the windows and the sum.

struct Arguments {
  Images images;
  Operand windows;
  i64 length, pitch, rows, columns;
  Divisor width, height, channels, groups, stride_down, stride_across;
};

KERNEL {
  const Side &down = p.images.down, &across = p.images.across;
  for (Team team; team.job < p.length; team.next()) {
    I line = p.width.quotient((I)team.job), plane = p.height.quotient(line), stack = p.channels.quotient(plane);
    I x = p.width.remainder((I)team.job), y = p.height.remainder(line), channel = p.channels.remainder(plane);
    I image = p.groups.quotient(stack), group = p.groups.remainder(stack);
    i64 first = (group * p.channels.size + channel) * down.taps * across.taps * p.pitch + image * p.rows * p.columns;
    W sum = 0;
    for (I i = 0, top = y - (I)down.start; i < (I)down.taps && top >= 0; i++, top -= (I)down.gap) {
      I row = p.stride_down.quotient(top);
      if (row * (I)down.stride != top || row >= p.rows) continue;
      i64 own = first + i * across.taps * p.pitch + row * p.columns;
      for (I j = 0, left = x - (I)across.start; j < (I)across.taps && left >= 0; j++, left -= (I)across.gap) {
        I column = p.stride_across.quotient(left);
        if (column * (I)across.stride != left || column >= p.columns) continue;
        sum += element<W>(p.windows.address, own + j * p.pitch + column);
      }
    }
    element<T>(p.images.plane(image, group, channel), y * down.step + x * across.step) = cast<T>(sum);
  }
}

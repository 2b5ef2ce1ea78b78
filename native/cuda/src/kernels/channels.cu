// Takes the float type T. Batch and group normalisation of [samples, groups, length], in stages. The
// formulas are those of the CPU's kernel.
//
// A set is the elements that share a mean, and a slot those of them that share a weight: for a batch
// both are a channel, and otherwise they are a group and a channel of one sample.
//
//   Sums    A team adds up one chunk of a slot, into sums: float64[splits, slots, 4].
//   Finish  A thread takes a set. It writes means: float64[sets]; each slot's center, slope, shift and
//           gain to affines: T[slots, 4]; and a batch's variance or the parameters' gradients.
//   Apply   A thread gives an element of the dense output.

enum Stage { Sums, Finish, Apply };

struct Strided { Operand operand; i64 strides[3]; };
struct Vector { Operand operand; i64 stride; };

struct Arguments {
  Strided x, gradient;
  Vector weight, bias, given_mean, given_variance;
  Operand out, mean, variance;
  // The last is float64[2, slots], for the weight and then the bias.
  u64 sums, means, affines, parameters;
  i64 samples, groups, channels, pixels, batch, backward, given, lanes, splits, chunk;
  // With `refines`, distances are measured from `means` and not from a set's first element.
  i64 stage, refines;
  f64 epsilon;
};

KERNEL {
  i64 each = p.channels / p.groups, slots = p.batch ? p.channels : p.samples * p.channels;
  i64 size = p.batch ? p.samples * p.pixels : p.pixels;
  auto at = [&](const Strided& tensor, i64 sample, i64 channel, i64 pixel) {
    i64 group = channel / each, column = channel % each * p.pixels + pixel;
    i64 offset = sample * tensor.strides[0] + group * tensor.strides[1] + column * tensor.strides[2];
    return load<T>(tensor.operand, offset);
  };
  auto of = [&](const Vector& vector, i64 slot) {
    return load<f64>(vector.operand, slot % p.channels * vector.stride);
  };
  auto origin_of = [&](i64 set) -> f64 {
    return p.refines ? element<f64>(p.means, set) : at(p.x, set / p.groups, set % p.groups * each, 0);
  };
  auto total = [&](i64 slot, int which) {
    f64 sum = 0;
    for (i64 i = 0; i < p.splits; i++) sum += element<f64>(p.sums, (i * slots + slot) * 4 + which);
    return sum;
  };

  if (p.stage == Sums) {
    for (Team team(p.lanes); team.job < p.splits * slots; team.next()) {
      i64 slot = team.job % slots, first = team.job / slots * p.chunk, channel = slot % p.channels;
      f64 origin = origin_of(slot / each), sums[4] = {};
      for (i64 i = first + team.lane; i < least(first + p.chunk, size); i += team.lanes) {
        i64 sample = slot / p.channels + i / p.pixels, pixel = i % p.pixels;
        f64 distance = at(p.x, sample, channel, pixel) - origin;
        f64 g = at(p.gradient, sample, channel, pixel);
        sums[0] += distance;
        sums[1] = fma(distance, distance, sums[1]);
        sums[2] += g;
        sums[3] = fma(g, distance, sums[3]);
      }
      for (int which = 0; which < 4; which++) {
        f64 sum = team.sum(sums[which]);
        if (team.lane == 0) element<f64>(p.sums, team.job * 4 + which) = sum;
      }
    }
  } else if (p.stage == Finish) {
    for (Team team; team.job < slots / each; team.next()) {
      i64 first = team.job * each, end = first + each;
      f64 count = size * each, offset = 0, squares = 0, plain = 0, scaled = 0;
      for (i64 slot = first; slot < end; slot++) {
        offset += total(slot, 0);
        squares += total(slot, 1);
      }
      offset /= count;
      f64 mean = p.given ? of(p.given_mean, first) : origin_of(team.job) + offset;
      f64 variance = p.given ? of(p.given_variance, first) : squares / count - offset * offset;
      if (!p.given && variance < 0) variance = 0;
      f64 inverse = 1 / sqrt(variance + p.epsilon);
      element<f64>(p.means, team.job) = mean;
      store(p.mean, team.job, mean);
      store(p.variance, team.job, variance);
      for (i64 slot = first; p.backward && slot < end; slot++) {
        f64 of_bias = total(slot, 2), of_weight = (total(slot, 3) - offset * of_bias) * inverse;
        element<f64>(p.parameters, slot) = of_weight;
        element<f64>(p.parameters, slots + slot) = of_bias;
        plain += of(p.weight, slot) * of_bias;
        scaled += of(p.weight, slot) * of_weight;
      }
      for (i64 slot = first; slot < end; slot++) {
        T center = mean;
        f64 gain = of(p.weight, slot) * inverse;
        f64 slope = p.backward ? -scaled / count * inverse * inverse : gain;
        f64 shift = p.backward ? -plain / count * inverse : of(p.bias, slot);
        element<T>(p.affines, 4 * slot) = center;
        element<T>(p.affines, 4 * slot + 1) = slope;
        element<T>(p.affines, 4 * slot + 2) = shift + (center - mean) * slope;
        element<T>(p.affines, 4 * slot + 3) = gain;
      }
    }
  } else {
    for (Team team; team.job < slots * size; team.next()) {
      i64 run = team.job / p.pixels, pixel = team.job % p.pixels;
      i64 sample = run / p.channels, channel = run % p.channels;
      auto field = [&](int i) { return element<T>(p.affines, 4 * (p.batch ? channel : run) + i); };
      T value = fma(at(p.x, sample, channel, pixel) - field(0), field(1), field(2));
      if (p.backward) value = fma(at(p.gradient, sample, channel, pixel), field(3), value);
      store(p.out, team.job, value);
    }
  }
}

// Takes the type T of the elements. Lines run along the middle axis of a dense [outer, length, inner],
// and a thread has one chunk of one line.

// As `Statistic` in the op table.
enum Statistic { Count, Sum, Mean, Variance, Std, Min, Max, Quantile, Lower, Upper, PlainSum };

inline T not_a_number() { return bits<f32>(0x7fc00000u); }

struct Chunks {
  i64 count;
  Divisor inner, chunks;
};

struct Chunk {
  i64 outer, index, lane, step;

  Chunk(const Chunks& all, i64 job) : step(all.inner.size) {
    i64 rest = all.inner.quotient(job);
    lane = job - rest * step, outer = all.chunks.quotient(rest), index = rest - outer * all.chunks.size;
  }

  // Of a position of its line, in a tensor whose lines have this length.
  i64 offset(i64 length, i64 position) const { return (outer * length + position) * step + lane; }

  // Whether `count` elements from `first` on are all there, as aligned vectors.
  bool has_packs(u64 address, i64 length, i64 first, int count) const {
    return step == 1 && first >= 0 && first + count <= length && (address + offset(length, first) * sizeof(T)) % 16 == 0;
  }

  // What is outside the line reads as NaN.
  template <int N> void read(u64 address, i64 length, i64 first, T (&values)[N]) const {
    constexpr int WIDE = 16 / sizeof(T);
    i64 at = offset(length, first);
    if (has_packs(address, length, first, N)) {
      UNROLLED for (int i = 0; i < N; i += WIDE) {
        Pack<T, WIDE> pack = load<T, WIDE>(address, at + i);
        UNROLLED for (int n = 0; n < WIDE; n++) values[i + n] = pack.lanes[n];
      }
      return;
    }
    UNROLLED for (int i = 0; i < N; i++) {
      values[i] = (u64)(first + i) < (u64)length ? element<T>(address, at + i * step) : not_a_number();
    }
  }

  // Writes the first `count` values, as far as the line goes.
  template <int N> void write(u64 address, i64 length, i64 first, int count, const T (&values)[N]) const {
    constexpr int WIDE = 16 / sizeof(T);
    i64 at = offset(length, first);
    if (count == N && has_packs(address, length, first, N)) {
      UNROLLED for (int i = 0; i < N; i += WIDE) {
        Pack<T, WIDE> pack;
        UNROLLED for (int n = 0; n < WIDE; n++) pack.lanes[n] = values[i + n];
        store(address, at + i, pack);
      }
      return;
    }
    UNROLLED for (int i = 0; i < N; i++) {
      if (i < count && first + i < length) element<T>(address, at + i * step) = values[i];
    }
  }
};

// The threads that share one job, which is usually a matrix.
//
// A group is `height` crews of `width` lanes, both powers of two. A crew lies within a warp, and
// works down one column at a time. All groups of a block take the same steps: those past the last
// job repeat it, and write the same results unless those replace what they read.

// Left to choose, the compiler spills a few registers to fit more blocks.
#define RESIDENT (BLOCK > 256 ? 1 : sizeof(T) > 8 ? 2 : 3)

struct Groups {
  i64 jobs, width, height;
  // The elements of each group's work area, and where the areas lie unless they are in shared memory.
  i64 area;
  Operand areas;
};

// Columns in a work area. An odd stride spreads a row over the banks of shared memory.
struct Columns {
  T* start;
  int stride;

  Columns(T* start, int rows) : start(start), stride(rows | 1) {}
  T* operator[](int column) const { return start + column * stride; }
};

struct Group {
  int width, height, lanes, lane, x, y;
  i64 first, jobs;

  explicit Group(const Groups& all)
      : width(all.width), height(all.height), lanes(width * height), lane(threadIdx.x & (lanes - 1)),
        x(lane & (width - 1)), y(lane / width), first((i64)blockIdx.x * (BLOCK / lanes)), jobs(all.jobs) {}

  bool has_job() const { return first < jobs; }
  bool is_repeating() const { return first + threadIdx.x / lanes >= jobs; }
  i64 job() const { return is_repeating() ? jobs - 1 : first + threadIdx.x / lanes; }

  void next() {
    first += (i64)gridDim.x * (BLOCK / lanes);
    sync();
  }

  T* area(const Groups& all) const {
    int own = threadIdx.x / lanes;
    if constexpr (IN_SHARED) return &dynamic_shared<T>() + own * (int)all.area;
    i64 start = ((i64)blockIdx.x * (BLOCK / lanes) + own) * all.area;
    return &element<T>(all.areas.address, start);
  }

  void sync() const {
    if (lanes > WARP) __syncthreads();
    else __syncwarp();
  }

  // A barrier that tells whether any thread that it holds has `flag`.
  bool sync_any(bool flag) const {
    if (lanes > WARP) return __syncthreads_or(flag);
    __syncwarp();
    return __any_sync(~0u, flag);
  }

  // Visits a rectangle. Neighbouring lanes have neighbouring values of the first index.
  template <class Visit> void each(int inner, int outer, Visit visit) const {
    ROLLED for (int b = y; b < outer; b += height) {
      ROLLED for (int a = x; a < inner; a += width) visit(a, b);
    }
  }

  template <class V> static V from_lane(V value, int gap) {
    if constexpr (is_complex<V>) return across(value, gap);
    else return __shfl_xor_sync(~0u, value, gap);
  }

  // Of the crew. All of a warp must call.
  template <class V> V sum(V value) const {
    for (int gap = width / 2; gap; gap /= 2) value += from_lane(value, gap);
    return value;
  }

  template <class V> V most(V value) const {
    for (int gap = width / 2; gap; gap /= 2) {
      V other = from_lane(value, gap);
      value = other > value ? other : value;
    }
    return value;
  }

  // The first row from `step` to before `end` with the greatest size. Each crew finds it for itself.
  int pivot_row(const T* column, int step, int end) const {
    R best = -1;
    int row = step;
    for (int i = step + x; i < end; i += width) {
      if (size_of(column[i]) > best) best = size_of(column[i]), row = i;
    }
    return -most(best == most(best) ? -row : -end);
  }

  // Of the group, which is one crew or else the whole block.
  f64 total(f64 value) const {
    value = sum(value);
    if (height == 1) return value;
    __shared__ f64 totals[BLOCK / WARP];
    __syncthreads();
    if (x == 0) totals[y] = value;
    __syncthreads();
    value = 0;
    for (int crew = 0; crew < height; crew++) value += totals[crew];
    return value;
  }
};

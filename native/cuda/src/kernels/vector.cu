// Takes the stored type S of a contiguous vector, or void for one that is too short to be worth a
// kernel of its own, and the type T that its elements are compared in.

// How many elements a thread reads at once.
constexpr int ITEMS = same<S, void> ? 1 : 8;

struct Vector {
  Operand x;
  i64 length, step;

  template <class Stored = S> T operator[](i64 i) const {
    if constexpr (same<Stored, void>) return load<T>(x, i * step);
    else return cast<T>(element<Stored>(x.address, i));
  }
};

// What all kernels of attention share. They take RANK, the operands' type T, the sums' type W, and the
// mask's type M, which is `struct Unmasked` if there is none. Keys and values are of type Cached, which
// is T except in the kernel for a few queries.

struct Unmasked { u8 unused; };

// Its columns are adjacent.
struct Matrix { Operand x; i64 row_step; };

// What a mask adds to a score.
template <class Term> W term_of(Term term) {
  if constexpr (same<Term, Unmasked>) return 0;
  else if constexpr (same<Term, flag>) return term.byte ? 0 : -INFINITE;
  else return cast<W>(term);
}

// While every key is hidden, the weights have to be zeros and not NaNs.
inline f32 weight_of(f32 score, f32 peak) { return fast_exp2((score - (peak == -INFINITE ? 0 : peak)) * LOG2_E); }
inline f64 weight_of(f64 score, f64 peak) { return exp(score - (peak == -INFINITE ? 0 : peak)); }

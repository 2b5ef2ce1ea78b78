// Takes the unsigned type S that is as wide as an element, and K, which is S or u32 if that is wider.

// Maps an element's bits to a rank, which is lower for one that comes earlier and equal for a tie.
struct Ranking {
  // A magnitude above `limit` has the rank `beyond`: it is NaN, or true.
  u64 magnitude, limit, beyond, negative, flip;

  K of(S x) const {
    K size = x & (K)magnitude, otherwise = beyond, rank = (S)((x & (K)negative ? -size : size) ^ (K)flip);
    return size > (K)limit ? otherwise : rank;
  }

  // The last rank for what pads a tile. A choice between the two would be compiled as a branch.
  K of(S x, bool is_padding) const { return of(x) | -(K)is_padding; }

  // An element of that rank, unless it is NaN's.
  S element_of(K rank) const {
    S x = rank ^ flip;
    return x & negative ? -x | negative : x;
  }
};

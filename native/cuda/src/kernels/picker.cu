// An index, and the axis that it picks from.
struct Picker {
  Operand index;
  // A position below `lowest` is bad, and is reported with `cause` unless that is 0.
  i64 lowest, size, stride, cause;

  // Turns a position into its distance along the axis, if it is inside.
  bool resolve(i64& position, u64 status) const {
    if (position < lowest || position >= size) {
      if (cause) report(status, position, cause);
      return false;
    }
    position = (position < 0 ? position + size : position) * stride;
    return true;
  }
};

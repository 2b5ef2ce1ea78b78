// How many positions from 0 to `length` pass a test that no later one passes once one has failed.
// Every search of one length takes the same steps, so the lanes of a warp stay together.
template <class I, class Test> I count_while(I length, Test passes) {
  I first = 0;
  for (; length > 1; length -= length / 2) {
    if (passes(first + length / 2 - 1)) first += length / 2;
  }
  return first + (length && passes(first));
}

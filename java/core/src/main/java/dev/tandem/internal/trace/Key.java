package dev.tandem.internal.trace;

import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Creation;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * The signature of a call: the default device, each argument's dtype, device, shape and strides,
 * and which arguments share a storage, how far apart.
 */
final class Key {
  /** More arguments than this are not each compared with all before. */
  private static final int MOST_COMPARED = 16;

  final int hash;
  private final long[] words;

  Key(Tensor[] arguments) {
    int size = 1;
    for (Tensor argument : arguments) {
      size += 4 + 2 * argument.rank();
    }
    words = new long[size];
    words[0] = Creation.defaultDevice().id();
    Map<Long, Integer> firsts = arguments.length > MOST_COMPARED ? new HashMap<>() : null;
    for (int i = 0, at = 1; i < arguments.length; i++) {
      Tensor argument = arguments[i];
      Layout layout = Internals.layout(argument);
      long storage = Internals.owner(argument).identity();
      int first = firsts == null ? 0 : firsts.merge(storage, i, Math::min);
      while (Internals.owner(arguments[first]).identity() != storage) {
        first++;
      }
      words[at++] = (long) argument.device().id() << Integer.SIZE | argument.dtype().code();
      words[at++] = 2L * first + (layout.isReadOnly() ? 1 : 0);
      layout.writeTo(words, at);
      words[at] = Pairs.offsetOf(argument) - Pairs.offsetOf(arguments[first]);
      at += layout.words();
    }
    hash = Arrays.hashCode(words);
  }

  boolean isSameAs(Key other) {
    return hash == other.hash && Arrays.equals(words, other.words);
  }
}

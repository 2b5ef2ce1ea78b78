package dev.tandem.internal.fusion;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Numbers distinct keys from 0. A few are searched in turn, as a first identity hash is slow. */
final class Numbering<K> {
  static final int ABSENT = -1;

  private static final int MOST_SEARCHED = 16;

  private Object[] keys = new Object[MOST_SEARCHED / 2];
  private int size;
  private @Nullable Map<Object, Integer> numbers;

  int size() {
    return size;
  }

  @SuppressWarnings("unchecked") // Only keys are stored.
  K get(int number) {
    return (K) keys[number];
  }

  /** The number of an equal key, or {@link #ABSENT}. */
  int find(K key) {
    if (numbers != null) {
      return numbers.getOrDefault(key, ABSENT);
    }
    for (int number = 0; number < size; number++) {
      if (key.equals(keys[number])) {
        return number;
      }
    }
    return ABSENT;
  }

  /** Gives a key that it does not have the next number. */
  int add(K key) {
    if (size == keys.length) {
      keys = Arrays.copyOf(keys, 2 * size);
    }
    keys[size] = key;
    if (size >= MOST_SEARCHED) {
      numbers = numbers == null ? new HashMap<>() : numbers;
      for (int number = numbers.size(); number <= size; number++) {
        numbers.put(keys[number], number);
      }
    }
    return size++;
  }

  /** The number of an equal key, or else the next. */
  int of(K key) {
    int known = find(key);
    return known == ABSENT ? add(key) : known;
  }
}

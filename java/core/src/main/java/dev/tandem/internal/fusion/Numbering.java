package dev.tandem.internal.fusion;

import java.util.Arrays;

/**
 * Numbers distinct keys from 0. An expression may be planned for a single evaluation, so this
 * allocates nothing for a key, and searches a few in turn.
 */
final class Numbering<K> {
  static final int ABSENT = -1;

  private static final int MOST_SEARCHED = 8;

  /** A collision is a branch that the CPU cannot predict, so most slots stay empty. */
  private static final int SLOTS_FOR_KEY = 4;

  private static final int[] NO_SLOTS = {};

  private Object[] keys;
  private int size;

  /** An open hash table of each number plus 1, unless there are few. */
  private int[] slots = NO_SLOTS;

  /** It has room for at least {@code expected} keys. */
  Numbering(int expected) {
    keys = new Object[Integer.highestOneBit(Math.max(expected, 2) * 2 - 1)];
    if (keys.length > MOST_SEARCHED) {
      slots = new int[SLOTS_FOR_KEY * keys.length];
    }
  }

  int size() {
    return size;
  }

  @SuppressWarnings("unchecked") // Only keys are stored.
  K get(int number) {
    return (K) keys[number];
  }

  /** The number of an equal key, or {@link #ABSENT}. */
  int find(K key) {
    if (slots.length > 0) {
      return slots[slotOf(key)] - 1;
    }
    for (int number = size - 1; number >= 0; number--) {
      if (matches(key, number)) {
        return number;
      }
    }
    return ABSENT;
  }

  /** Gives a key that it does not have the next number. */
  int add(K key) {
    if (size == keys.length) {
      keys = Arrays.copyOf(keys, 2 * size);
      if (keys.length > MOST_SEARCHED) {
        slots = new int[SLOTS_FOR_KEY * keys.length];
        for (int number = 0; number < size; number++) {
          slots[slotOf(keys[number])] = number + 1;
        }
      }
    }
    keys[size] = key;
    if (slots.length > 0) {
      slots[slotOf(key)] = size + 1;
    }
    return size++;
  }

  /** The number of an equal key, or else the next. */
  int of(K key) {
    int known = find(key);
    return known == ABSENT ? add(key) : known;
  }

  /** Terms and tensors are equal only to themselves, which saves a virtual call. */
  @SuppressWarnings("ReferenceEquality")
  private boolean matches(Object key, int number) {
    return key == keys[number] || (key instanceof Steps.Step step && step.equals(keys[number]));
  }

  /** That of an equal key, or else an empty one. */
  private int slotOf(Object key) {
    int slot = key.hashCode() & (slots.length - 1);
    while (slots[slot] != 0 && !matches(key, slots[slot] - 1)) {
      slot = (slot + 1) & (slots.length - 1);
    }
    return slot;
  }
}

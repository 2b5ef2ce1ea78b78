package dev.tandem.internal;

import dev.tandem.InternalException;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/**
 * Reaches the private members of the JDK's buffers. The JDK holds a buffer's memory open for its
 * own native calls, but has no public way to do so.
 */
public final class JdkMembers {
  private JdkMembers() {}

  /** Null if this JDK has no such class. */
  public static @Nullable Class<?> type(String name) {
    return Class.forName(Object.class.getModule(), name);
  }

  /** Null if this JDK has no such field. */
  public static @Nullable Field field(@Nullable Class<?> owner, String name) {
    try {
      return owner == null ? null : accessible(owner.getDeclaredField(name));
    } catch (NoSuchFieldException absent) {
      return null;
    }
  }

  /** The method of that name that {@code owner} declares, or null if there is none. */
  static @Nullable Method method(Class<?> owner, String name) {
    for (Method method : owner.getDeclaredMethods()) {
      if (method.getName().equals(name)) {
        return accessible(method);
      }
    }
    return null;
  }

  static <T extends AccessibleObject> T accessible(T member) {
    NativeOps.makeAccessible(member);
    return member;
  }

  /** Null if the field is. */
  public static @Nullable Object get(@Nullable Field field, Object holder) {
    try {
      return field == null ? null : field.get(holder);
    } catch (IllegalAccessException e) {
      throw new InternalException(e.toString());
    }
  }

  static void set(Field field, Object holder, Object value) {
    try {
      field.set(holder, value);
    } catch (IllegalAccessException e) {
      throw new InternalException(e.toString());
    }
  }

  /** Throws what the method throws, which is unchecked. */
  public static Object call(Method method, Object target, Object... arguments) {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException own ? own : new IllegalStateException(e);
    } catch (IllegalAccessException e) {
      throw new InternalException(e.toString());
    }
  }
}

package dev.tandem.oracle;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Calls the public API by name, choosing among overloads much as the compiler would. */
final class Invoker {
  private static final List<String> PACKAGES =
      List.of("", "linalg.", "nn.", "random.", "search.", "signal.", "backend.", "io.");

  /** What a whole number can be passed as, best first. */
  private static final List<Class<?>> WHOLE =
      List.of(Long.class, Integer.class, Double.class, Float.class, Number.class);

  private static final int UNFIT = 1 << 16;
  private static final int SPREAD = 1 << 8;

  private static final Map<String, Class<?>> CLASSES = new HashMap<>();
  private static final Map<List<Object>, List<Method>> OVERLOADS = new HashMap<>();

  private Invoker() {}

  /** Calls "Class.name" with the arguments, or "name" on the first of them with the rest. */
  static Object call(String name, List<Object> arguments) throws Mismatch {
    int dot = name.lastIndexOf('.');
    Object receiver = dot < 0 ? arguments.get(0) : null;
    Class<?> type = dot < 0 ? receiver.getClass() : publicClass(name.substring(0, dot));
    List<Object> given = arguments.subList(dot < 0 ? 1 : 0, arguments.size());
    List<Method> overloads = overloads(type, name.substring(dot + 1), dot >= 0);

    Method best = null;
    List<Object> bestValues = null;
    int bestCost = UNFIT;
    for (Method method : overloads) {
      List<Object> values = given;
      int cost = cost(values, method);
      if (cost >= UNFIT && method.isVarArgs() && given.size() >= method.getParameterCount() - 1) {
        int fixed = method.getParameterCount() - 1;
        values = new ArrayList<>(given.subList(0, fixed));
        values.add(given.subList(fixed, given.size()));
        cost = cost(values, method) + SPREAD;
      }
      if (cost < bestCost) {
        best = method;
        bestValues = values;
        bestCost = cost;
      }
    }
    if (best == null) {
      throw new Mismatch("no public method takes these arguments, among " + overloads);
    }
    return invoke(best, receiver, bestValues);
  }

  private static Object invoke(Method method, Object receiver, List<Object> values) {
    Class<?>[] types = method.getParameterTypes();
    Object[] converted = new Object[types.length];
    Arrays.setAll(converted, i -> convert(values.get(i), types[i]));
    try {
      return method.invoke(receiver, converted);
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof RuntimeException thrown
          ? thrown
          : new IllegalStateException(e.getCause());
    } catch (IllegalAccessException e) {
      throw new LinkageError(method + " is not public", e);
    }
  }

  private static List<Method> overloads(Class<?> type, String name, boolean isStatic) {
    return OVERLOADS.computeIfAbsent(
        List.of(type, name, isStatic),
        key ->
            Arrays.stream(type.getMethods())
                .filter(m -> m.getName().equals(name))
                .filter(m -> Modifier.isStatic(m.getModifiers()) == isStatic)
                .sorted(Comparator.comparing(Method::toString))
                .toList());
  }

  private static Class<?> publicClass(String name) throws Mismatch {
    for (int i = 0; i < PACKAGES.size() && CLASSES.get(name) == null; i++) {
      CLASSES.put(
          name, Class.forName(Invoker.class.getModule(), "dev.tandem." + PACKAGES.get(i) + name));
    }
    if (CLASSES.get(name) == null) {
      throw new Mismatch("no public class is named " + name);
    }
    return CLASSES.get(name);
  }

  private static int cost(List<Object> values, Method method) {
    Class<?>[] types = method.getParameterTypes();
    int total = types.length == values.size() ? 0 : UNFIT;
    for (int i = 0; i < types.length && total < UNFIT; i++) {
      total += cost(values.get(i), types[i]);
    }
    return total;
  }

  private static int cost(Object value, Class<?> parameter) {
    Class<?> type = boxed(parameter);
    if (value == null) {
      return parameter.isPrimitive() ? UNFIT : 0;
    } else if (value instanceof List<?> list && type.isArray()) {
      return list.stream().mapToInt(item -> cost(item, type.componentType())).max().orElse(0);
    } else if (value instanceof Long whole && WHOLE.contains(type)) {
      return type == Integer.class && whole.intValue() != whole ? UNFIT : WHOLE.indexOf(type);
    } else if (value instanceof Double && (type == Float.class || type == Number.class)) {
      return 1;
    } else if (value instanceof String name && type.isEnum()) {
      return constant(type, name) == null ? UNFIT : 1;
    }
    return type.isInstance(value) ? 0 : UNFIT;
  }

  private static Object convert(Object value, Class<?> parameter) {
    Class<?> type = boxed(parameter);
    if (value instanceof List<?> list && type.isArray()) {
      Object array = Array.newInstance(type.componentType(), list.size());
      for (int i = 0; i < list.size(); i++) {
        Array.set(array, i, convert(list.get(i), type.componentType()));
      }
      return array;
    } else if (value instanceof Number number && type == Integer.class) {
      return number.intValue();
    } else if (value instanceof Number number && type == Double.class) {
      return number.doubleValue();
    } else if (value instanceof Number number && type == Float.class) {
      return number.floatValue();
    }
    return value instanceof String name && type.isEnum() ? constant(type, name) : value;
  }

  private static Object constant(Class<?> type, String name) {
    return Arrays.stream(type.getEnumConstants())
        .filter(constant -> ((Enum<?>) constant).name().equals(name))
        .findAny()
        .orElse(null);
  }

  private static Class<?> boxed(Class<?> type) {
    return type.isPrimitive() ? MethodType.methodType(type).wrap().returnType() : type;
  }
}

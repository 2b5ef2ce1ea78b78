package dev.tandem.bench;

import dev.tandem.Tensor;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A call written as {@code Class.method NUMBER...}, whose first arguments are the case's inputs. It
 * names either a method that makes {@link Work}, or the op itself.
 */
final class NamedCall implements Work {
  private static final List<String> PACKAGES =
      List.of("dev.tandem.bench.", "dev.tandem.", "dev.tandem.linalg.", "dev.tandem.nn.");

  private final List<Object> arguments;
  private final MethodHandle method;

  NamedCall(String code, List<Tensor> inputs) {
    List<String> words = List.of(code.split(" ", 0));
    String[] name = words.get(0).split("\\.", 2);
    List<Class<?>> types = new ArrayList<>(inputs.stream().map(Object::getClass).toList());
    arguments = new ArrayList<>(inputs);
    for (String number : words.subList(1, words.size())) {
      boolean real = number.contains(".");
      types.add(real ? double.class : int.class);
      arguments.add(real ? (Object) Double.valueOf(number) : (Object) Integer.valueOf(number));
    }
    Class<?> owner = find(name[0]);
    Method found =
        Arrays.stream(owner.getMethods())
            .filter(m -> m.getName().equals(name[1]) && takes(m, types))
            .min((a, b) -> Boolean.compare(a.isVarArgs(), b.isVarArgs()))
            .orElseThrow(() -> new IllegalArgumentException("no method " + code + " " + types));
    try {
      method = MethodHandles.lookup().unreflect(found);
    } catch (IllegalAccessException e) {
      throw new LinkageError(code, e);
    }
  }

  boolean makesWork() {
    return method.type().returnType() == Work.class;
  }

  @Override
  public Object run() {
    try {
      return method.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  private static boolean takes(Method method, List<Class<?>> given) {
    List<Class<?>> types = new ArrayList<>(List.of(method.getParameterTypes()));
    if (!Modifier.isStatic(method.getModifiers())) {
      types.add(0, Tensor.class);
    }
    if (method.isVarArgs()) {
      Class<?> repeated = types.remove(types.size() - 1).componentType();
      while (types.size() < given.size()) {
        types.add(repeated);
      }
    }
    return types.equals(given);
  }

  private static Class<?> find(String name) {
    for (String prefix : PACKAGES) {
      Class<?> type = Class.forName(NamedCall.class.getModule(), prefix + name);
      if (type != null) {
        return type;
      }
    }
    throw new IllegalArgumentException("no class " + name);
  }
}

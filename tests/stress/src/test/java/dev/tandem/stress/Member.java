package dev.tandem.stress;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.util.Arrays;
import java.util.stream.Collectors;

/** A method of the API, on one class. */
final class Member {
  final Class<?> owner;
  final String name;
  final boolean isStatic;
  final Class<?> result;
  final Type[] types;
  final String[] names;

  private final Method method;
  private final String text;

  Member(Class<?> owner, Method method) {
    this.owner = owner;
    this.method = method;
    // It saves a check on each call, and a family's interface need not be public.
    method.setAccessible(true);
    name = method.getName();
    isStatic = Modifier.isStatic(method.getModifiers());
    result = method.getReturnType();
    types =
        Arrays.stream(method.getGenericParameterTypes())
            .map(type -> type instanceof TypeVariable<?> variable ? bound(variable, owner) : type)
            .toArray(Type[]::new);
    names = Arrays.stream(method.getParameters()).map(Parameter::getName).toArray(String[]::new);
    text =
        Arrays.stream(types)
            .map(type -> type.getTypeName().replaceAll("[a-z]+\\.", ""))
            .collect(Collectors.joining(", ", owner.getSimpleName() + "." + name + "(", ")"));
  }

  /** A family's type variable is the class that implements it. */
  private static Type bound(TypeVariable<?> variable, Class<?> owner) {
    return variable.getGenericDeclaration() instanceof Method ? variable.getBounds()[0] : owner;
  }

  Object call(Object receiver, Object[] arguments) throws Throwable {
    try {
      return method.invoke(receiver, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    } catch (IllegalArgumentException e) {
      throw new AssertionError("the test gave the wrong types", e);
    }
  }

  /** As in {@code Tensor.sum(boolean, int[])}. */
  @Override
  public String toString() {
    return text;
  }
}

package dev.tandem.internal;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import javax.management.DynamicMBean;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.jspecify.annotations.Nullable;

/**
 * A bean that stays registered for as long as this object is reachable. The server outlives an
 * application, and anything of ours that it held would keep the class loader. So it gets a proxy
 * that is made of the JDK's classes alone.
 */
final class WeakBean implements InvocationHandler {
  private final DynamicMBean bean;

  WeakBean(DynamicMBean bean) {
    this.bean = bean;
  }

  void register(MBeanServer server, ObjectName name) throws JMException {
    MethodHandle self =
        method(WeakReference.class, "get", Object.class)
            .bindTo(new WeakReference<>(this))
            .asType(methodType(InvocationHandler.class));
    MethodHandle invoke =
        method(
            InvocationHandler.class,
            "invoke",
            Object.class,
            Object.class,
            Method.class,
            Object[].class);
    InvocationHandler handler =
        implement(InvocationHandler.class, MethodHandles.collectArguments(invoke, 0, self));
    Class<?>[] types = {DynamicMBean.class};
    server.registerMBean(
        Proxy.newProxyInstance(ClassLoader.getPlatformClassLoader(), types, handler), name);
    MethodHandle unregister =
        method(MBeanServer.class, "unregisterMBean", void.class, ObjectName.class);
    Cleaner.create()
        .register(this, implement(Runnable.class, unregister.bindTo(server).bindTo(name)));
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments)
      throws Throwable {
    try {
      return method.invoke(bean, arguments);
    } catch (InvocationTargetException e) {
      throw e.getTargetException();
    }
  }

  private static MethodHandle method(
      Class<?> type, String name, Class<?> result, Class<?>... parameters) {
    try {
      return MethodHandles.publicLookup().findVirtual(type, name, methodType(result, parameters));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(type + " lacks " + name, e);
    }
  }

  private static <T> T implement(Class<T> type, MethodHandle body) {
    // The JDK may define the class in the context's loader, which is the application's.
    Thread thread = Thread.currentThread();
    ClassLoader context = thread.getContextClassLoader();
    thread.setContextClassLoader(ClassLoader.getPlatformClassLoader());
    try {
      return MethodHandleProxies.asInterfaceInstance(type, body);
    } finally {
      thread.setContextClassLoader(context);
    }
  }
}

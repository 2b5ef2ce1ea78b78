package dev.tandem.internal;

import dev.tandem.memory.Memory;
import dev.tandem.memory.TandemMemoryMXBean;
import java.lang.management.ManagementFactory;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;
import javax.management.StandardMBean;
import org.jspecify.annotations.Nullable;

/** The JMX bean. */
public final class MemoryBean implements TandemMemoryMXBean {
  /** It is registered while this field has it. */
  private static @Nullable WeakBean registered;

  private MemoryBean() {}

  /** Starting JMX takes longer than starting Tandem, so this waits until somebody else has. */
  public static void registerIfJmxRuns() {
    if (!MBeanServerFactory.findMBeanServer(null).isEmpty()) {
      register();
    }
  }

  public static synchronized void register() {
    for (int copy = 1; registered == null; copy++) {
      try {
        // Each class loader has a Tandem of its own.
        ObjectName name =
            new ObjectName("dev.tandem:type=Memory" + (copy == 1 ? "" : ",copy=" + copy));
        WeakBean bean =
            new WeakBean(new StandardMBean(new MemoryBean(), TandemMemoryMXBean.class, true));
        bean.register(ManagementFactory.getPlatformMBeanServer(), name);
        registered = bean;
      } catch (InstanceAlreadyExistsException taken) {
        // Try the next name.
      } catch (JMException e) {
        throw new IllegalStateException("JMX refused Tandem's bean", e);
      }
    }
  }

  @Override
  public long getLiveBuffers() {
    return Memory.stats().liveBuffers();
  }

  @Override
  public long getLiveBytes() {
    return Memory.stats().liveBytes();
  }

  @Override
  public long getPendingBytes() {
    return Memory.stats().pendingBytes();
  }

  @Override
  public long getPeakBytes() {
    return Memory.stats().peakBytes();
  }

  @Override
  public long getAllocatedBytes() {
    return NativeOps.memoryTaken();
  }

  @Override
  public long getLimit() {
    return Memory.limit();
  }

  @Override
  public void setLimit(long bytes) {
    Memory.setLimit(bytes);
  }

  @Override
  public void gc() {
    Memory.gc();
  }

  @Override
  public String report() {
    return Memory.report();
  }
}

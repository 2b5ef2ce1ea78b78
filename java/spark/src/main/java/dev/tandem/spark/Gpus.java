package dev.tandem.spark;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import java.util.Arrays;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.jspecify.annotations.Nullable;

/** Finds the device behind the address of Spark's resource {@code gpu}. */
final class Gpus {
  private static final String VIRTUAL = "virtual:";

  private Gpus() {}

  static Device assignedTo(TaskContext task) {
    ResourceInformation gpus = task.resourcesJMap().get("gpu");
    if (gpus == null || gpus.addresses().length == 0) {
      return Device.cpu();
    }
    String address = gpus.addresses()[0];
    return address.matches(VIRTUAL + "\\d")
        ? Device.virtual(Integer.parseInt(address.substring(VIRTUAL.length())))
        : Device.cuda(ordinal(address, System.getenv("CUDA_VISIBLE_DEVICES")));
  }

  /** CUDA counts only the GPUs in {@code visible}, while an address names one of the machine's. */
  static int ordinal(String address, @Nullable String visible) {
    int position = visible == null ? -1 : Arrays.asList(visible.split(" *, *")).indexOf(address);
    if (position >= 0) {
      return position;
    }
    boolean hidden = visible != null && visible.matches("[\\d, ]*");
    if (hidden || !address.matches("\\d{1,4}")) {
      throw new DeviceException(
          "Spark assigned the GPU '%s', which is not %s"
              .formatted(
                  address,
                  visible == null ? "a CUDA ordinal" : "in CUDA_VISIBLE_DEVICES=" + visible));
    }
    return Integer.parseInt(address);
  }
}

package dev.tandem.internal.exchange;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.memory.MemorySpace;

/** DLPack's numbers for types and devices. */
final class DlPackCodes {
  // DLDataTypeCode
  private static final int INT = 0;
  private static final int UINT = 1;
  private static final int FLOAT = 2;
  private static final int BFLOAT = 4;
  private static final int COMPLEX = 5;
  private static final int BOOL = 6;

  // DLDeviceType
  private static final int CPU = 1;
  private static final int CUDA = 2;
  private static final int CUDA_HOST = 3;
  private static final int CUDA_MANAGED = 13;

  private DlPackCodes() {}

  /** The device's type, its id, and the dtype's code. A virtual device's memory is the host's. */
  static long[] of(Device device, DType dtype) {
    return device.isCuda()
        ? new long[] {CUDA, device.id(), codeOf(dtype)}
        : new long[] {CPU, 0, codeOf(dtype)};
  }

  private static int codeOf(DType dtype) {
    return switch (dtype) {
      case BOOL -> BOOL;
      case INT8, INT16, INT32, INT64 -> INT;
      case UINT8, UINT16, UINT32, UINT64 -> UINT;
      case FLOAT16, FLOAT32, FLOAT64 -> FLOAT;
      case BFLOAT16 -> BFLOAT;
      case COMPLEX64, COMPLEX128 -> COMPLEX;
    };
  }

  static DType dtypeOf(long code, long bits, long lanes) {
    for (DType dtype : DType.values()) {
      if (codeOf(dtype) == code && dtype.byteSize() * 8L == bits && lanes == 1) {
        return dtype;
      }
    }
    throw new DTypeException(
        "adopt: no dtype has DLPack's type code %d with %d bits and %d lanes"
            .formatted(code, bits, lanes));
  }

  static MemorySpace spaceOf(int type, int id) {
    return switch (type) {
      case CPU, CUDA_HOST -> MemorySpace.unpinnedHost();
      case CUDA, CUDA_MANAGED -> MemorySpace.device(Device.cuda(id));
      default ->
          throw new DeviceException(
              "adopt: DLPack's device type " + type + " is neither the CPU nor CUDA");
    };
  }
}

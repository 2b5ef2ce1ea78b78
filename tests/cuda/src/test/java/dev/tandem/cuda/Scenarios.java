package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.LaunchContext;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.internal.cli.SelfTest;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.CudaProvider;
import dev.tandem.memory.CudaProvider.MemoryType;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.signal.Fft;
import java.util.List;

/** Programs that need a process of their own. The first argument names one. */
final class Scenarios {
  private Scenarios() {}

  public static void main(String[] arguments) {
    switch (arguments[0]) {
      case "unavailable" -> unavailable(arguments[1]);
      case "driverAlone" -> driverAlone();
      case "withoutCuBlas" -> withoutCuBlas();
      case "withoutCuFft" -> withoutCuFft();
      case "withoutCuSolver" -> withoutCuSolver();
      case "halves" -> new ProductTest().assertHalvesAgree(Device.cuda(0), DType.BFLOAT16);
      case "fullAtFirst" -> fullAtFirst();
      case "stickyError" -> stickyError(Integer.parseInt(arguments[1]), arguments[2]);
      case "report" -> System.out.print(Tandem.report());
      case "lentContext" -> lentContext();
      case "transfers" -> transfers();
      case "fullDevice" -> fullDevice();
      case "firstUses" -> firstUses();
      case "compilations" -> compilations();
      case "realCompiler" -> realCompiler();
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }

  private static Tensor pair() {
    return Tensors.of(new float[] {1, 2});
  }

  private static void unavailable(String reason) {
    assertThat(Device.best()).isSameAs(Device.cpu());
    assertThat(Device.all()).noneMatch(Device::isCuda);
    assertThat(pair().to(Device.best()).add(1).toFloatArray()).containsExactly(2, 3);
    assertThatThrownBy(() -> Device.cuda(0))
        .isInstanceOf(DeviceException.class)
        .hasMessage("cuda:0 is unavailable: " + reason);
    assertThat(Tandem.report()).contains("CUDA is unavailable: " + reason);
  }

  private static void driverAlone() {
    assertThat(Device.best()).isSameAs(Device.cpu());
    assertThat(Tandem.report()).contains("NVRTC: not found", "pip install nvidia-cuda-nvrtc");
    assertThat(SelfTest.run(Device.cuda(0), List.of(DType.FLOAT32)).failures()).isEmpty();
    Tensor zeros = Tensors.zeros(MemorySpace.device(Device.cuda(0)), DType.FLOAT32, 2);
    assertThat(zeros.addi(pair()).toFloatArray()).containsExactly(1, 2);
    assertThat(Counter.LAUNCHES.get()).isZero();
  }

  private static void withoutCuBlas() {
    Tensor ones = Tensors.ones(DType.FLOAT32, 40, 40).to(Device.best());
    assertThat(ones.mmul(ones).toFloatArray()).containsOnly(40);
    assertThat(Counter.LAUNCHES.get()).isOne();
    assertThatThrownBy(LaunchContext.defaultContext()::blasHandle)
        .hasMessageStartingWith("cuBLAS: not found");
  }

  private static void withoutCuFft() {
    assertThat(Tandem.report()).contains("cuFFT: not found", "pip install nvidia-cufft");
    try (Scope scope = Scope.open()) {
      Tensor bins = Tensors.of(new float[] {4, 0, 0}).to(Device.cuda(0));
      assertThat(Fft.irfft(bins).toFloatArray()).containsExactly(1, 1, 1, 1);
      assertThat(Memory.stats().hostFallbacks()).isOne();
    }
  }

  private static void withoutCuSolver() {
    assertThat(Tandem.report()).contains("cuSOLVER: not found", "pip install nvidia-cusolver");
    for (int n : new int[] {128, 129}) {
      try (Scope scope = Scope.open()) {
        Tensor a = Tensors.eye(DType.FLOAT64, n).mul(4).to(Device.cuda(1));
        assertThat(Linalg.cholesky(a).toDoubleArray()[n + 1]).isEqualTo(2);
        assertThat(Memory.stats().hostFallbacks()).isEqualTo(n - 128);
      }
    }
  }

  /** The handles of cuBLAS cannot be made on a full device, but can once it has room again. */
  private static void fullAtFirst() {
    Device gpu = Device.cuda(0);
    Tensor ones = Tensors.ones(DType.FLOAT32, 40, 40).dup(gpu);
    Driver.setFreeBytes(0, 1 << 19);
    assertThatThrownBy(LaunchContext.of(gpu)::blasHandle).hasMessageContaining("ALLOC_FAILED");
    for (int round = 0; round < 3; round++) {
      assertThat(ones.mmul(ones).toFloatArray()).containsOnly(40);
    }
    assertThat(Counter.PRODUCTS.get()).isZero();
    Driver.setFreeBytes(0, 1 << 30);
    assertThat(LaunchContext.of(gpu).blasHandle()).isNotZero();
    assertThat(ones.mmul(ones).toFloatArray()).containsOnly(40);
    assertThat(Counter.PRODUCTS.get()).isOne();
  }

  private static void stickyError(int code, String name) {
    Device gpu = Device.cuda(0);
    Tensor mirrored = pair().to(gpu);
    Tensor onlyThere = mirrored.add(1);
    Tensor stale = pair().to(gpu).addi(1);
    Driver.fail(0, code);
    for (Runnable call :
        List.<Runnable>of(() -> mirrored.addi(1), () -> mirrored.sort(0), gpu::synchronize)) {
      assertThatThrownBy(call::run)
          .isInstanceOf(DeviceException.class)
          .hasMessageContainingAll("cuda:0 has failed", "CUDA_ERROR_%s (%d)".formatted(name, code));
    }
    for (Tensor lost : List.of(onlyThere, stale)) {
      assertThatThrownBy(lost::toFloatArray)
          .isInstanceOf(DeviceException.class)
          .hasMessageContaining("the data is lost, as its only current copy was on cuda:0");
    }
    assertThat(mirrored.to(Device.cpu()).add(1).toFloatArray()).containsExactly(2, 3);
    assertThat(Device.best()).isSameAs(Device.cuda(1));
    assertThat(mirrored.dup(Device.best()).add(1).toFloatArray()).containsExactly(2, 3);
    List.of(mirrored, onlyThere, stale).forEach(Tensor::close);
    Memory.gc();
  }

  private static void lentContext() {
    Device gpu = Device.cuda(1);
    CudaProvider provider = CudaProvider.of(gpu, MemoryType.HOST).withFlags(3);
    MemorySpace pinned = MemorySpace.pinnedHost(gpu);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Memory.setProvider(pinned, provider.withContext(Driver.createContext(0))))
        .withMessage("the context is not one of cuda:1");
    long context = Driver.createContext(1);
    Memory.setProvider(pinned, provider.withContext(context));
    assertThat(LaunchContext.of(gpu).cudaContext()).isEqualTo(context);
    assertThat(Tensors.zeros(pinned, DType.FLOAT32, 2).to(gpu).add(1).toFloatArray())
        .containsExactly(1, 1);
    assertThat(Counter.CONTEXT_DEPTH.get()).isZero();
  }

  /** Between them these need every wait, bind and event. */
  private static void transfers() {
    TransferTest test = new TransferTest();
    test.dataGoesThereAndBack(3_000_001);
    test.aCopyToAnotherGpuWaitsForItsSource();
    test.aBufferMovesBetweenDevices();
    new AllocatorTest().aBlockIsFreedOnlyAfterItsWork();
  }

  /** A new kernel takes the room of cached blocks, and then that of kernels that no call holds. */
  private static void fullDevice() {
    Tensor x = pair().to(Device.cuda(0)).muli(2);
    Tensors.zeros(MemorySpace.device(Device.cuda(0)), DType.INT8, 1 << 20).close();
    Driver.setFreeBytes(0, 0);
    x.addi(1);
    Memory.gc();
    Driver.setFreeBytes(0, 0);
    assertThat(x.subi(2).muli(3).toFloatArray()).containsExactly(3, 9);
    assertThat(Counter.BREACHES.get()).isZero();
  }

  /** A new result, an op in place, and an update, often enough for each to be replayed. */
  private static void firstUses() {
    Device gpu = Device.cuda(0);
    Tensor x = pair().to(gpu);
    Tensor table = pair().to(gpu);
    Tensor sum = x;
    for (int round = 0; round < 4; round++) {
      sum = x.muli(2).add(x);
      table.addAt(Index.of(Tensors.of(new int[] {1, 1})), x);
    }
    boolean copies = Memory.stats().deviceToHostCopies() > 0;
    assertThat(sum.toFloatArray()).containsExactly(32, 64);
    assertThat(table.toFloatArray()).containsExactly(1, 92);
    System.out.print(Memory.stats().hostFallbacks() + " fallbacks, copies: " + copies);
  }

  private static void compilations() {
    assertThat(pair().to(Device.cuda(0)).add(1).add(pair()).toFloatArray()).containsExactly(3, 5);
    System.out.print(Counter.COMPILATIONS.get());
  }

  /** The mock cannot run NVIDIA's code, so results are wrong: only the compiler may not object. */
  private static void realCompiler() {
    assertThat(Tandem.report()).contains("NVRTC: 13.0 from", "sm_75", "sm_90");
    SelfTest newer = SelfTest.run(Device.cuda(0), List.of(DType.FLOAT32, DType.UINT8, DType.BOOL));
    SelfTest older = SelfTest.run(Device.cuda(1), List.of(DType.FLOAT64, DType.INT64));
    for (SelfTest test : List.of(older, newer)) {
      assertThat(test.failures()).isNotEmpty().allMatch(failure -> failure.contains(": element "));
    }
    for (Device gpu : List.of(Device.cuda(0), Device.cuda(1))) {
      for (DType half : List.of(DType.FLOAT16, DType.BFLOAT16)) {
        Tensor x = Tensors.zeros(MemorySpace.device(gpu), half, 1 << 16);
        x.add(x).neg().abs().nextAfter(x).max().close();
      }
    }
    ProductTest.launchEachTemplate(Device.cuda(0));
    assertThat(Memory.stats().hostFallbacks()).isLessThan(Counter.LAUNCHES.get() / 4);
    assertThat(Counter.BREACHES.get()).isZero();
  }
}

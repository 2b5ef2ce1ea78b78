package dev.tandem.nn;

import static dev.tandem.junit.TensorAssertions.assertEqual;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.ops.LayerGradients;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** However a batch is laid out and cut up, each plane has the bits that the oracle checks alone. */
@ExtendWith(ScopeExtension.class)
class ResizeTest {
  private static final List<DType> DTYPES =
      List.of(DType.UINT8, DType.FLOAT32, DType.FLOAT64, DType.BFLOAT16);

  private final Rng rng = Rng.seeded(0);
  private final Random random = new Random(0);

  @Test
  void randomShapesAndLayouts() {
    for (int turn = 0; turn < 400; turn++) {
      try (Scope scope = Scope.open()) {
        DType dtype = DTYPES.get(turn % DTYPES.size());
        long[] shape = {size(3), size(70), size(150), size(150)};
        Tensor images = laidOut(rng.uniform(DType.FLOAT32, shape).muli(255).castTo(dtype));
        long height = size(200);
        long width = size(200);
        ResizeMode mode =
            dtype == DType.UINT8 || random.nextBoolean()
                ? ResizeMode.BICUBIC_ANTIALIASED
                : ResizeMode.BILINEAR;
        comparePlanes(images, x -> Nn.resize(x, height, width, mode));
        if (dtype != DType.UINT8) {
          int code = random.nextInt(Abi.ResizeMode.BICUBIC_ANTIALIASED + 1);
          comparePlanes(images, x -> LayerGradients.resize(x, height, width, code));
        }
      }
    }
  }

  /** From 16 MiB on, a result is written past the caches. */
  @Test
  void largeResults() {
    Tensor images = rng.normal(DType.FLOAT32, 3, 100, 90, 40).permute(0, 3, 1, 2);
    comparePlanes(images, x -> Nn.resize(x, 230, 157, ResizeMode.BILINEAR));
    comparePlanes(images.dup(Order.C), x -> Nn.resize(x, 230, 157, ResizeMode.BICUBIC_ANTIALIASED));
  }

  /** From 1 to {@code most}, and mostly small. */
  private long size(int most) {
    return (long) Math.pow(most + 1, Math.sqrt(random.nextDouble()));
  }

  private Tensor laidOut(Tensor images) {
    Tensor stored =
        random.nextBoolean() ? images : images.moveAxis(1, -1).dup(Order.C).moveAxis(-1, 1);
    List<String> views =
        List.of(":", ":", "..., ::2", "..., ::-1, :", ":, ::-1", ":, :20, :50, :50");
    return stored.get(views.get(random.nextInt(views.size())));
  }

  private static void comparePlanes(Tensor images, UnaryOperator<Tensor> resize) {
    Tensor all = resize.apply(images);
    for (int image = 0; image < images.size(0); image++) {
      for (int channel = 0; channel < images.size(1); channel++) {
        Index[] plane = {Index.point(image), Index.point(channel)};
        assertEqual(resize.apply(images.get(plane).dup(Order.C)), all.get(plane));
      }
    }
  }
}

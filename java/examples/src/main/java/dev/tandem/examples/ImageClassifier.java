package dev.tandem.examples;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Lease;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.io.Pictures;
import dev.tandem.nn.Nn;
import dev.tandem.nn.ResizeMode;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Prepares images for a model in ONNX Runtime and ranks its scores. Neither side copies the other's
 * memory.
 */
public final class ImageClassifier {
  private static final String USAGE = "MODEL.onnx IMAGE... [-k COUNT]";
  private static final long SIDE = 224;

  /** Of each colour in ImageNet, on a scale of 0 to 1. */
  private static final float[] MEAN = {0.485f, 0.456f, 0.406f};

  private static final float[] DEVIATION = {0.229f, 0.224f, 0.225f};

  private ImageClassifier() {}

  /** Prints the likeliest classes of each image. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.out, System.err));
  }

  static int run(List<String> args, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> classify(command, out));
  }

  private static void classify(Command command, PrintStream out) throws IOException {
    int k = command.count("-k").orElse(5);
    List<Path> files = command.operands().stream().map(Path::of).toList();
    if (files.size() < 2) {
      throw new IllegalArgumentException("a model and at least one image are needed");
    }
    List<Path> images = files.subList(1, files.size());
    try (Scope scope = Scope.open()) {
      Tensor scores = infer(files.get(0), prepare(images));
      TopK best = scores.softmax(-1).topK((int) Math.min(k, scores.size(1)), -1);
      for (int image = 0; image < images.size(); image++) {
        out.print(images.get(image) + ":");
        for (long i = 0; i < best.values().size(1); i++) {
          double chance = best.values().getDouble(image, i);
          out.printf(Locale.ROOT, " %d (%.4f)", best.indices().getLong(image, i), chance);
        }
        out.println();
      }
    }
  }

  /** Returns the middle square of each image, normalised: {@code [images, 3, SIDE, SIDE]}. */
  static Tensor prepare(List<Path> images) throws IOException {
    Tensor batch = Tensors.zeros(DType.FLOAT32, images.size(), 3, SIDE, SIDE);
    for (int i = 0; i < images.size(); i++) {
      try (Scope scope = Scope.open()) {
        Tensor planes = Pictures.readRgb(images.get(i)).permute(2, 0, 1);
        long side = Math.min(planes.size(1), planes.size(2));
        Tensor square =
            planes.get(Index.all(), middle(planes.size(1), side), middle(planes.size(2), side));
        // Resized as bytes, which gives the pixels that Pillow gave the model in training.
        Nn.resize(square, SIDE, SIDE, ResizeMode.BICUBIC_ANTIALIASED)
            .lazy()
            .castTo(DType.FLOAT32)
            .div(255)
            .sub(Tensors.of(MEAN, 3, 1, 1))
            .div(Tensors.of(DEVIATION, 3, 1, 1))
            .evalInto(batch.get(Index.point(i)));
      }
    }
    return batch;
  }

  private static Index middle(long size, long wanted) {
    return Index.interval((size - wanted) / 2, (size + wanted) / 2);
  }

  /** ONNX Runtime reads a lease of the batch, and writes to a buffer that the result wraps. */
  static Tensor infer(Path model, Tensor batch) throws IOException {
    OrtEnvironment runtime = OrtEnvironment.getEnvironment();
    try (OrtSession session = runtime.createSession(model.toString());
        Lease pixels = batch.lease()) {
      String inputName = session.getInputNames().iterator().next();
      var output = session.getOutputInfo().values().iterator().next();
      if (!(output.getInfo() instanceof TensorInfo info)
          || info.getShape().length != 2
          || info.getShape()[1] < 1) {
        throw new IOException(model + " does not give scores [images, classes]: " + output);
      }
      long[] shape = {batch.size(0), info.getShape()[1]};
      ByteBuffer scores =
          ByteBuffer.allocateDirect(Math.toIntExact(shape[0] * shape[1] * Float.BYTES))
              .order(ByteOrder.nativeOrder());
      try (OnnxTensor in =
              OnnxTensor.createTensor(runtime, pixels.bytes(), batch.shape(), OnnxJavaType.FLOAT);
          OnnxTensor out = OnnxTensor.createTensor(runtime, scores, shape, OnnxJavaType.FLOAT)) {
        session.run(Map.of(inputName, in), Map.of(output.getName(), out)).close();
      }
      return Tensors.wrap(scores, DType.FLOAT32, shape);
    } catch (OrtException e) {
      throw new IOException("ONNX Runtime cannot run " + model + ": " + e.getMessage(), e);
    }
  }
}

package dev.tandem.bench;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.examples.text.Hub;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Nn;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** timm's ResNets, from images to logits. python/resnets.py has the same networks. */
final class ResNet {
  private static final String WEIGHTS = "model.safetensors";
  private static final double EPSILON = 1e-5;

  /** A convolution with the batch norm after it folded into its weights. */
  private record Conv(Tensor weight, Tensor bias, int stride) {
    static Conv read(Safetensors file, String conv, String norm, int stride) throws IOException {
      try (Scope scope = Scope.open()) {
        Tensor deviation = file.get(norm + ".running_var").add(EPSILON).sqrt();
        Tensor gain = file.get(norm + ".weight").div(deviation);
        Tensor weight = file.get(conv + ".weight").mul(gain.reshape(-1, 1, 1, 1));
        Tensor bias = file.get(norm + ".bias").sub(file.get(norm + ".running_mean").mul(gain));
        return new Conv(weight.keep(), bias.keep(), stride);
      }
    }

    Tensor apply(Tensor x) {
      return Nn.conv2d(x, weight, bias, stride, (int) weight.size(3) / 2);
    }
  }

  private record Block(List<Conv> convs, @Nullable Conv shortcut) {
    static Block read(Safetensors file, String name, int stride) throws IOException {
      int count = file.names().contains(name + "conv3.weight") ? 3 : 2;
      List<Conv> convs = new ArrayList<>();
      for (int i = 1; i <= count; i++) {
        convs.add(Conv.read(file, name + "conv" + i, name + "bn" + i, i == count - 1 ? stride : 1));
      }
      String shortcut = name + "downsample.";
      boolean resizes = file.names().contains(shortcut + "0.weight");
      return new Block(
          convs, resizes ? Conv.read(file, shortcut + "0", shortcut + "1", stride) : null);
    }

    Tensor apply(Tensor x) {
      try (Scope scope = Scope.open()) {
        Tensor y = convs.get(0).apply(x);
        for (Conv conv : convs.subList(1, convs.size())) {
          y = conv.apply(y.relui());
        }
        y.lazy().add(shortcut == null ? x : shortcut.apply(x)).relu().evalInto(y);
        return y.keep();
      }
    }
  }

  private final Conv stem;
  private final List<Block> blocks = new ArrayList<>();
  private final Tensor weight;
  private final Tensor bias;

  private ResNet(Safetensors file) throws IOException {
    stem = Conv.read(file, "conv1", "bn1", 2);
    for (int layer = 1; layer <= 4; layer++) {
      String name = "layer" + layer + ".";
      for (int i = 0; file.names().contains(name + i + ".conv1.weight"); i++) {
        blocks.add(Block.read(file, name + i + ".", layer > 1 && i == 0 ? 2 : 1));
      }
    }
    weight = file.get("fc.weight");
    bias = file.get("fc.bias");
  }

  public static Work classify(Tensor images, int depth) throws IOException {
    Hub hub = Hub.of(System.getenv(), System.err);
    Path folder = hub.fetch("timm/resnet" + depth + ".a1_in1k", List.of(WEIGHTS));
    try (Safetensors file = Safetensors.open(folder.resolve(WEIGHTS))) {
      ResNet network = new ResNet(file);
      return () -> network.apply(images);
    }
  }

  private Tensor apply(Tensor images) {
    try (Scope scope = Scope.open()) {
      Tensor x = Nn.maxPool2d(stem.apply(images).relui(), 3, 2, 1);
      for (Block block : blocks) {
        try (Tensor input = x) {
          x = block.apply(input);
        }
      }
      return Nn.linear(x.mean(2, 3), weight, bias).keep();
    }
  }
}

package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.LayerGradients;
import java.util.Arrays;

/**
 * The rules of convolution, pooling and resizing. These ops and their backward ops are linear in
 * each operand and are each other's transposes, so they give every order among themselves.
 */
final class ImageRules {
  // How many integers the forward ops take.
  private static final int CONVOLUTION = 7;
  private static final int POOL = 6;

  private ImageRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.CONV2D, ProductRules.OTHER_FACTOR, ImageRules::conv2d);
    rules.add(Ops.CONV2D_BACKWARD_INPUT, ProductRules.OTHER_FACTOR, ImageRules::conv2dInput);
    rules.add(Ops.CONV2D_BACKWARD_WEIGHT, ProductRules.OTHER_FACTOR, ImageRules::conv2dWeight);
    rules.add(Ops.MAX_POOL2D, Saves.INPUTS, ImageRules::maxPool);
    rules.add(Ops.MAX_POOL2D_BACKWARD, Saves.input(1).forGradientOf(0), ImageRules::maxUnpool);
    rules.constant(Ops.ARG_MAX_POOL2D);
    rules.add(Ops.AVG_POOL2D, Saves.NOTHING, ImageRules::avgPool);
    rules.add(Ops.AVG_POOL2D_BACKWARD, Saves.NOTHING, ImageRules::avgUnpool);
    rules.add(Ops.RESIZE, Saves.NOTHING, step -> resizeBack(step, Ops.RESIZE_BACKWARD));
    rules.add(Ops.RESIZE_BACKWARD, Saves.NOTHING, step -> resizeBack(step, Ops.RESIZE));
  }

  private static void conv2d(Step step) {
    Tensor g = step.gradient();
    if (step.needs(0)) {
      giveToImages(step, 0, g, step.input(1));
    }
    if (step.needs(1)) {
      giveToWeight(step, 1, g, step.input(0));
    }
    if (step.needs(2)) {
      step.give(2, g.sum(0, 2, 3));
    }
  }

  private static void conv2dInput(Step step) {
    if (step.needs(0)) {
      step.give(0, convolve(step, step.gradient(), step.input(1)));
    }
    if (step.needs(1)) {
      giveToWeight(step, 1, step.input(0), step.gradient());
    }
  }

  private static void conv2dWeight(Step step) {
    if (step.needs(0)) {
      step.give(0, convolve(step, step.input(1), step.gradient()));
    }
    if (step.needs(1)) {
      giveToImages(step, 1, step.input(0), step.gradient());
    }
  }

  private static Tensor convolve(Step step, Tensor images, Tensor weight) {
    return Call.of(Ops.CONV2D).input(images).input(weight).ints(ints(step, CONVOLUTION)).run();
  }

  private static void giveToImages(Step step, int input, Tensor g, Tensor weight) {
    long[] sides = sides(step, input);
    step.give(
        input, LayerGradients.conv2dInput(g, weight, ints(step, CONVOLUTION), sides[0], sides[1]));
  }

  private static void giveToWeight(Step step, int input, Tensor g, Tensor images) {
    long[] sides = sides(step, input);
    step.give(
        input, LayerGradients.conv2dWeight(g, images, ints(step, CONVOLUTION), sides[0], sides[1]));
  }

  private static void maxPool(Step step) {
    step.give(0, LayerGradients.maxPool2d(step.gradient(), step.input(0), ints(step, POOL)));
  }

  /** A small change of the images moves no maximum, so they get nothing. */
  private static void maxUnpool(Step step) {
    if (step.needs(0)) {
      Tensor places = LayerGradients.argMaxPool2d(step.input(1), ints(step, POOL));
      step.give(0, planes(step.gradient()).takeAlongAxis(planes(places), 1).reshape(step.shape(0)));
    }
  }

  /** A matrix with a row for each plane. */
  private static Tensor planes(Tensor images) {
    return images.reshape(-1, images.size(-2) * images.size(-1));
  }

  private static void avgPool(Step step) {
    long[] sides = sides(step, 0);
    step.give(0, LayerGradients.avgPool2d(step.gradient(), ints(step, POOL), sides[0], sides[1]));
  }

  private static void avgUnpool(Step step) {
    step.give(0, Call.of(Ops.AVG_POOL2D).input(step.gradient()).ints(ints(step, POOL)).run());
  }

  private static void resizeBack(Step step, Op transpose) {
    long mode = step.ints()[2];
    step.give(0, Call.of(transpose).input(step.gradient()).ints(sides(step, 0)).ints(mode).run());
  }

  private static long[] ints(Step step, int count) {
    return Arrays.copyOf(step.ints(), count);
  }

  private static long[] sides(Step step, int input) {
    long[] shape = step.shape(input);
    return Arrays.copyOfRange(shape, shape.length - 2, shape.length);
  }
}

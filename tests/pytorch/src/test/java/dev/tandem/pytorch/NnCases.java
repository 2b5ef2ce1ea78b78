package dev.tandem.pytorch;

import static dev.tandem.nn.LossReduction.NONE;
import static dev.tandem.nn.LossReduction.SUM;
import static dev.tandem.pytorch.Input.floats;
import static dev.tandem.pytorch.Input.indices;
import static dev.tandem.pytorch.Input.mask;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.nn.Causal;
import dev.tandem.nn.CrossEntropyOptions;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.nn.ResizeMode;
import dev.tandem.nn.Rope;

/** The functions of {@link Nn}. */
final class NnCases {
  private static final Input ROWS = floats(5, 19);
  private static final Input ROW = floats(19);
  private static final Input IMAGES = floats(2, 4, 7, 9);
  private static final Input CHANNELS = floats(4);

  private NnCases() {}

  /** Whole numbers whose largest is 127 lose nothing in a block of bytes. */
  private static Tensor withPeak(Tensor rows) {
    rows.get("..., 0").assign(127);
    return rows;
  }

  static void define(Table t) {
    t.op("F.linear(a, b, c)", (a, b, c) -> Nn.linear(a, b, c), floats(2, 3, 7), floats(19, 7), ROW);
    t.op("F.embedding(a, b)", (a, b) -> Nn.embedding(a, b), indices(5, 3, 4), ROWS);
    t.op(
        "F.linear(a, b.to(a.dtype))",
        (a, b) -> Nn.linear(a, Quantized.of(b.castTo(DType.FLOAT32), Quantization.Q8_0)),
        floats(2, 3, 32).then(x -> withPeak(x.mul(8).round())),
        indices(9, 5, 32).then(NnCases::withPeak));
    norms(t);
    images(t);
    attention(t);
    losses(t);
  }

  private static void norms(Table t) {
    t.op("F.layer_norm(a, [19], b, c)", (a, b, c) -> Nn.layerNorm(a, b, c, 1e-5), ROWS, ROW, ROW);
    t.op("F.layer_norm(a, [19], eps=0.1)", a -> Nn.layerNorm(a, 0.1), ROWS);
    t.op("F.rms_norm(a, [19], b, 1e-5)", (a, b) -> Nn.rmsNorm(a, b, 1e-5), ROWS, ROW);
    t.op("F.normalize(a)", a -> Nn.normalize(a, 1), ROWS);
    t.op(
        "F.group_norm(a, 2, b, c)",
        (a, b, c) -> Nn.groupNorm(a, 2, b, c, 1e-5),
        IMAGES,
        CHANNELS,
        CHANNELS);
    t.op(
        "F.batch_norm(a, None, None, b, c, True)",
        (a, b, c) -> Nn.batchNorm(a, null, null, b, c, true, 0.1, 1e-5),
        IMAGES,
        CHANNELS,
        CHANNELS);
    t.op(
        "F.batch_norm(a, b.detach(), b.detach().exp(), c)",
        (a, b, c) -> Nn.batchNorm(a, Grad.stop(b), Grad.stop(b).exp(), c, null, false, 0.1, 1e-5),
        IMAGES,
        CHANNELS,
        CHANNELS);
  }

  private static void images(Table t) {
    t.op(
        "F.conv1d(a, b, c, 2, 3, 2, 2)",
        (a, b, c) -> Nn.conv1d(a, b, c, 2, 3, 2, 2),
        floats(2, 6, 11),
        floats(4, 3, 3),
        CHANNELS);
    t.op(
        "F.conv2d(a, b, c, 1, 1)",
        (a, b, c) -> Nn.conv2d(a, b, c, 1, 1),
        IMAGES,
        floats(19, 4, 3, 3),
        ROW);
    t.op(
        "F.conv2d(a, b, None, (2, 3), (0, 2), (2, 1), 4)",
        (a, b) -> Nn.conv2d(a, b, null, new int[] {2, 3}, new int[] {0, 2}, new int[] {2, 1}, 4),
        IMAGES,
        floats(8, 1, 2, 3));
    t.op("F.max_pool2d(a, 2)", a -> Nn.maxPool2d(a, 2), IMAGES);
    t.op("F.max_pool2d(a, 3, 2, 1)", a -> Nn.maxPool2d(a, 3, 2, 1), IMAGES);
    t.op("F.avg_pool2d(a, 2)", a -> Nn.avgPool2d(a, 2), IMAGES);
    t.op("F.avg_pool2d(a, 3, 2, 1)", a -> Nn.avgPool2d(a, 3, 2, 1), IMAGES);
    resize(t, "'nearest'", ResizeMode.NEAREST);
    resize(t, "'bilinear'", ResizeMode.BILINEAR);
    resize(t, "'bilinear', align_corners=True", ResizeMode.BILINEAR_ALIGN_CORNERS);
    resize(t, "'bilinear', antialias=True", ResizeMode.BILINEAR_ANTIALIASED);
    resize(t, "'bicubic', antialias=True", ResizeMode.BICUBIC_ANTIALIASED);
  }

  private static void resize(Table t, String torch, ResizeMode mode) {
    t.op("F.interpolate(a, (12, 4), mode=" + torch + ")", a -> Nn.resize(a, 12, 4, mode), IMAGES);
  }

  private static void attention(Table t) {
    String attention = "F.scaled_dot_product_attention(a, b, c";
    Input queries = floats(2, 3, 5, 8);
    Input keys = floats(2, 3, 7, 8);
    t.op(
        attention + ")",
        (a, b, c) -> Nn.attention(a, b, c),
        queries,
        floats(7, 8),
        floats(3, 7, 4));
    t.op(
        attention + ", is_causal=True, scale=0.7)",
        (a, b, c) -> Nn.attention(a, b, c, null, Causal.START, 0.7),
        queries,
        keys,
        keys);
    // Some queries see no key.
    Input seen = mask(5, 7).then(x -> x.tril(-2));
    for (Input mask : new Input[] {seen, floats(3, 1, 7)}) {
      t.many(
          attention + (mask == seen ? ", d)" : ", attn_mask=d)"),
          x -> Nn.attention(x.get(0), x.get(1), x.get(2), x.get(3), false),
          queries,
          keys,
          keys,
          mask);
    }
    t.op(
        attention + ", enable_gqa=True)",
        (a, b, c) -> Nn.attention(a, b, c),
        floats(2, 6, 5, 8),
        keys,
        keys);
    String rotated = "a * t.cos() + torch.cat((-a[..., 4:], a[..., :4]), -1) * t.sin()";
    String angles = "torch.arange(3, 8).to(a).outer(100 ** -(torch.arange(4).to(a) / 4))";
    t.op(
        "(lambda t: " + rotated + ")(" + angles + ".repeat(1, 2))",
        a -> Nn.rope(a, Rope.of(8, 100), 3),
        queries);
  }

  private static void losses(Table t) {
    CrossEntropyOptions plain = CrossEntropyOptions.defaults();
    Input classes = indices(19, 5);
    Input shares = ROWS.then(x -> x.abs().clip(0, 1));
    t.op("F.cross_entropy(a, b)", (a, b) -> Nn.crossEntropy(a, b), ROWS, classes);
    t.op(
        "F.cross_entropy(a, b, c.detach().exp(), ignore_index=1, label_smoothing=0.2)",
        (a, b, c) ->
            Nn.crossEntropy(
                a,
                b,
                plain.withWeights(Grad.stop(c).exp()).withIgnoredIndex(1).withLabelSmoothing(0.2)),
        IMAGES,
        indices(4, 2, 7, 9),
        CHANNELS);
    t.op(
        "F.cross_entropy(a, b, reduction='none')",
        (a, b) -> Nn.crossEntropy(a, b, plain.withReduction(NONE)),
        ROWS,
        shares);
    t.op(
        "F.binary_cross_entropy_with_logits(a, b)",
        (a, b) -> Nn.binaryCrossEntropyWithLogits(a, b),
        ROWS,
        shares);
    t.op(
        "F.binary_cross_entropy_with_logits(a, b, c.detach(), None, None, 'none',"
            + " c.detach().exp())",
        (a, b, c) -> Nn.binaryCrossEntropyWithLogits(a, b, Grad.stop(c), Grad.stop(c).exp(), NONE),
        ROWS,
        shares,
        ROW);
    t.op("F.mse_loss(a, b)", (a, b) -> Nn.mseLoss(a, b), ROWS, ROWS);
    t.op("F.l1_loss(a, b)", (a, b) -> Nn.l1Loss(a, b), ROWS, ROWS);
    t.op("F.huber_loss(a, b, 'sum', 0.5)", (a, b) -> Nn.huberLoss(a, b, 0.5, SUM), ROWS, ROWS);
    t.op(
        "F.kl_div(a, b.detach(), reduction='sum')",
        (a, b) -> Nn.klDiv(a, Grad.stop(b), SUM),
        ROWS,
        shares);
    t.op(
        "F.kl_div(a, b, reduction='none')",
        (a, b) -> Nn.klDiv(a, b, NONE),
        ROWS,
        shares.then(x -> x.add(0.1)));
    t.op(
        "F.kl_div(a, b, reduction='sum', log_target=True)",
        (a, b) -> Nn.klDiv(a, b, true, SUM),
        ROWS,
        ROWS);
  }
}

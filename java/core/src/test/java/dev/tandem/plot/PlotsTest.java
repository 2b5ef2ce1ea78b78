package dev.tandem.plot;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static java.lang.Double.MAX_VALUE;
import static java.lang.Double.MIN_VALUE;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.plot.Drawing.Point;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the marks say, when they are read against the axes. */
class PlotsTest extends Counted {
  private static final int MILLION = 1_000_000;

  private static Tensor of(double... values) {
    return Tensors.of(values);
  }

  private static void assertNear(double[] actual, double margin, double... expected) {
    assertThat(actual).containsExactly(expected, within(margin));
  }

  private static double[] heights(Drawing bars) {
    return bars.ys(bars.chains(0).stream().map(bar -> bar.get(1)).toList());
  }

  @Test
  void eachColumnIsALine() {
    Tensor y = Tensors.of(new double[][] {{1, 8}, {3, 2}, {2, 10}});
    Drawing drawing = new Drawing(Plots.line(of(10, 20, 50), y));
    assertThat(drawing.yLabels()).containsExactly("2", "4", "6", "8", "10");
    assertNear(drawing.xs(drawing.points(1)), 0.02, 10, 20, 50);
    assertNear(drawing.ys(drawing.points(0)), 0.01, 1, 3, 2);
    assertNear(drawing.ys(drawing.points(1)), 0.01, 8, 2, 10);
    assertThat(new Drawing(Plots.line(y)).xLabels()).containsExactly("0", "1", "2");

    Drawing paired = new Drawing(Plots.scatter(y.mul(2), y));
    assertNear(paired.xs(paired.discs(1)), 0.02, 16, 4, 20);
  }

  @Test
  void classesAreSeriesInTheirOrder() {
    Plot plot = Plots.scatter(of(1, 2, 3, 4), of(5, 6, 7, 8), of(70, -0.0, 70, 0));
    assertThat(new Drawing(plot).texts()).endsWith("0", "70");
    Drawing drawing = new Drawing(plot.withLegend("", ""));
    assertNear(drawing.xs(drawing.discs(0)), 0.01, 2, 4);
    assertNear(drawing.ys(drawing.discs(1)), 0.01, 5, 7);
  }

  @ParameterizedTest
  @EnumSource(DType.class)
  void anyRealDtypeStrideAndDeviceDrawsAlike(DType dtype) {
    Tensor plain = Tensors.of(new int[] {1, 0, 0, 1, 1});
    Tensor odd = plain.flip(0).repeat(2, 0).castTo(dtype).dup(Device.virtual(0)).get("::-2");
    if (dtype.isComplex()) {
      assertThatThrownBy(() -> Plots.line(odd)).isInstanceOf(DTypeException.class);
      assertThatThrownBy(() -> Plots.histogram(odd)).hasMessageContaining("real()");
      return;
    }
    Drawing line = new Drawing(Plots.line(odd));
    assertNear(line.ys(line.points(0)), 0.01, 1, 0, 0, 1, 1);
    assertNear(heights(new Drawing(Plots.histogram(odd))), 0.01, 2, 3);
    assertNear(heights(new Drawing(Plots.histogram(odd, of(0, 0.5, 2)))), 0.01, 2, 3);
  }

  @Test
  void aPlotOutlivesItsTensors() {
    Tensor y = of(1, 2);
    Plot plot = Plots.line(y);
    String before = plot.toSvg();
    y.assign(0).close();
    assertThat(plot.toSvg()).isEqualTo(before);
    assertThat(buffers()).isZero();
  }

  @Test
  void whatIsNotFiniteIsAGapThatIsCounted() {
    Drawing drawing = new Drawing(Plots.line(of(1, 2, NaN, 3, POSITIVE_INFINITY, 4, 5)));
    assertThat(drawing.chains(0)).hasSize(3);
    assertNear(drawing.ys(drawing.discs(0)), 0.01, 3);
    assertThat(drawing.texts()).contains("2 values are not shown");
  }

  @Test
  void aLogAxisLeavesOutWhatIsNotPositive() {
    Drawing drawing = new Drawing(Plots.line(of(0.001, 30, 1000, 0, -1)).withLogY());
    assertThat(drawing.yLabels()).containsExactly("0.001", "0.01", "0.1", "1", "10", "100", "1000");
    assertNear(drawing.ys(drawing.points(0), true), 0.01, -3, Math.log10(30), 3);
    assertThat(drawing.texts()).contains("2 values are not shown");
    assertThat(new Drawing(Plots.scatter(of(1, 50), of(0, 1)).withLogX()).xLabels())
        .containsExactly("1", "2", "5", "10", "20", "50");
    assertThat(new Drawing(Plots.line(of(3, 4)).withLogY()).yLabels()).contains("3.0", "4.0");
  }

  @Test
  void hugeOffsetsLoseNoDigit() {
    Tensor nanoseconds = Tensors.of(new long[] {1, 2, 7}).add(1_700_000_000_000_000_000L);
    Plot plot = Plots.line(nanoseconds, of(0.25, 1, 0.5).add(1e15));
    for (Plot either : List.of(plot, plot.withLogX().withLogY())) {
      Drawing drawing = new Drawing(either);
      assertThat(drawing.texts()).contains("+1.7e18", "+1e15");
      assertNear(drawing.xs(drawing.points(0)), 0.01, 1, 2, 7);
      assertNear(drawing.ys(drawing.points(0)), 0.01, 0.25, 1, 0.5);
    }
    Tensor top = Tensors.of(new long[] {-1, -3, -1}).castTo(DType.UINT64);
    assertNear(heights(new Drawing(Plots.histogram(top))), 0.01, 1, 2);
  }

  @Test
  void everyRangeHasTicksAndKeepsItsMarksOnThePage() {
    double[][] cases = {
      {},
      {NaN},
      {0},
      {-5, -5},
      {1e300, 1e300},
      {MAX_VALUE},
      {-MAX_VALUE, MAX_VALUE},
      {MIN_VALUE, MAX_VALUE},
      {0, MIN_VALUE},
      {1, Math.nextUp(1.0)},
      {-1e9 - 1, -1e9}
    };
    for (double[] values : cases) {
      Tensor x = of(values);
      for (Plot plot : List.of(Plots.line(x, x), Plots.histogram(x), Plots.histogram(x, 7))) {
        for (Plot form : List.of(plot, plot.withLogX().withLogY())) {
          Drawing drawing = new Drawing(form);
          assertThat(drawing.xLabels()).as(Arrays.toString(values)).isNotEmpty();
          assertThat(drawing.yLabels()).isNotEmpty().doesNotHaveDuplicates();
          assertThat(drawing.points(0)).allMatch(p -> p.x() > 0 && p.x() < 640);
          assertThat(drawing.points(0)).allMatch(p -> p.y() > 0 && p.y() < 400);
        }
        boolean any = Arrays.stream(values).anyMatch(Double::isFinite);
        assertThat(new Drawing(plot).points(0).isEmpty()).isEqualTo(!any);
      }
    }
  }

  @Test
  void aRangeCutsLinesWhereTheyCrossIt() {
    Drawing drawing = new Drawing(Plots.line(of(0, 4, -4, 1e300)).withYRange(-1, 1));
    assertThat(drawing.chains(0)).hasSize(3);
    assertNear(drawing.xs(drawing.points(0)), 0.01, 0, 0.25, 1.375, 1.625, 2, 2);
    Drawing dots = new Drawing(Plots.scatter(of(0.1, 0.3, 9), of(1, 2, 3)).withXRange(0.1, 0.3));
    assertThat(dots.discs(0)).hasSize(2);
    Tensor far = Tensors.full(INT64, Long.MAX_VALUE, 2);
    assertThat(new Drawing(Plots.line(far).withYRange(0, MIN_VALUE)).points(0)).isEmpty();
  }

  @Test
  void aHistogramCountsAsNumPyDoes() {
    // np.histogram([0, 1, 1, 2, 3, 4, 4], 4) is [1, 2, 1, 3].
    Drawing drawing = new Drawing(Plots.histogram(of(0, 1, 1, 2, 3, 4, 4, NaN).reshape(2, 4), 4));
    assertNear(heights(drawing), 0.01, 1, 2, 1, 3);
    List<Point> lefts = drawing.chains(0).stream().map(bar -> bar.get(0)).toList();
    assertNear(drawing.xs(lefts), 0.01, 0, 1, 2, 3);
    assertThat(drawing.texts()).contains("1 value is not shown");
  }

  @Test
  void aMillionPointsMakeASmallFileWithEveryPeak() {
    Tensor y = Rng.seeded(1).uniform(FLOAT32, MILLION);
    y.setDouble(123_457, 9);
    y.setDouble(123_458, -7);
    Tensor x = Tensors.arange(FLOAT64, MILLION);
    Tensor broken = y.dup();
    broken.get("::3").assign(NaN);
    Tensor shuffled = Rng.seeded(2).permutation(x);
    for (Plot plot :
        List.of(
            Plots.line(y),
            Plots.line(broken),
            Plots.line(shuffled.get("100000:150000"), y.get("100000:150000")),
            Plots.scatter(x, y))) {
      assertThat(plot.toSvg().length()).isLessThan(100_000);
      Drawing drawing = new Drawing(plot);
      var shown = Arrays.stream(drawing.ys(drawing.points(0))).summaryStatistics();
      assertNear(new double[] {shown.getMin(), shown.getMax()}, 0.06, -7, 9);
    }
    Drawing bars = new Drawing(Plots.histogram(y));
    List<Point> rarest = bars.chains(0).get(0);
    assertThat(rarest.get(0).y() - rarest.get(1).y()).isCloseTo(1, within(0.01));
  }

  @Test
  void badArgumentsAreNamed() {
    Tensor three = of(1, 2, 3);
    Plot plot = Plots.line(three);
    assertThatThrownBy(() -> Plots.line(of(1, 2), three)).hasMessageContaining("each row of y");
    assertThatThrownBy(() -> Plots.line(three.sum())).hasMessageContaining("no vector or matrix");
    assertThatThrownBy(() -> Plots.line(of(1).broadcastTo(2, 101))).hasMessageContaining("transp");
    assertThatThrownBy(() -> Plots.line(of(1).broadcastTo(1L << 40))).hasMessageContaining("slice");
    assertThatThrownBy(() -> Plots.scatter(three, three, three.div(2)))
        .hasMessageContaining("0.5 is not a whole number");
    assertThatThrownBy(() -> Plots.histogram(three, 0)).hasMessageContaining("bins");
    assertThatThrownBy(() -> Plots.histogram(three, of(0, NaN))).hasMessageContaining("finite");
    assertThatThrownBy(() -> plot.withLegend("a", "b")).hasMessageContaining("for 1 series");
    assertThatThrownBy(() -> plot.withXRange(1, 1)).hasMessageContaining("empty");
    assertThatThrownBy(() -> plot.withYRange(0, 1).withLogY()).hasMessageContaining("log axis");
    assertThatThrownBy(() -> plot.withSize(10, 300)).hasMessageContaining("200 to 2000");
  }
}

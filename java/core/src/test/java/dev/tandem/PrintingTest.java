package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.testing.Counted;
import dev.tandem.testing.Xml;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.w3c.dom.Element;

/** The oracle holds the text to NumPy's. These are the settings, the limits and the HTML. */
class PrintingTest extends Counted {
  private static final PrintOptions DEFAULTS = PrintOptions.defaults();

  /** Each row's cells, with a bar between them. */
  private static List<String> rows(String html) {
    return Xml.all(Xml.parse(html), "tr").stream()
        .map(row -> Xml.all(row, "*").stream().map(Element::getTextContent))
        .map(cells -> cells.collect(Collectors.joining("|")).replace('\u00a0', '_'))
        .toList();
  }

  @Test
  void theSettingHoldsForTextAndHtmlUntilItIsSetBack() {
    Tensor third = Tensors.of(new double[] {1 / 3.0});
    Tandem.setPrintOptions(DEFAULTS.withPrecision(2));
    try {
      assertThat(third).hasToString("Tensor([0.33], shape=(1,), dtype=float64)");
      assertThat(rows(third.toHtml())).containsExactly("0", "0.33");
      assertThat(third.toString(DEFAULTS)).contains("[0.33333333]");
    } finally {
      Tandem.setPrintOptions(DEFAULTS);
    }
    assertThat(third.toString()).contains("[0.33333333]");
  }

  @Test
  void badOptionsAreNamed() {
    assertThatThrownBy(() -> DEFAULTS.withPrecision(-1)).hasMessageContaining("precision");
    assertThatThrownBy(() -> DEFAULTS.withLineWidth(0)).hasMessageContaining("line width");
    assertThatThrownBy(() -> DEFAULTS.withThreshold(-1)).hasMessageContaining("threshold");
    assertThatThrownBy(() -> DEFAULTS.withEdgeItems(0)).hasMessageContaining("edge items");
  }

  @Test
  void theLargestOptionsShowAllThatAStringCanHold() {
    int most = Integer.MAX_VALUE;
    PrintOptions wide = DEFAULTS.withLineWidth(most).withPrecision(most);
    Tensor one = Tensors.scalar(7);
    for (PrintOptions all : List.of(wide.withThreshold(Long.MAX_VALUE), wide.withEdgeItems(most))) {
      assertThat(one.broadcastTo(60_000).toString(all)).contains("[" + "7, ".repeat(59_999) + "7]");
      assertThat(one.broadcastTo(1L << 40).toString(all)).startsWith("Tensor([...], shape");
    }
    assertThat(Tensors.scalar(0.1).add(0.2).toString(wide)).contains("(0.30000000000000004,");
  }

  @Test
  void aTableHasTheWordsOfTheTextUnderTheirPositions() {
    Tensor matrix = Tensors.of(new float[][] {{1.5f, -2}, {Float.NaN, 0.25f}});
    assertThat(rows(matrix.toHtml())).containsExactly("|0|1", "0|1.5_|-2.__", "1|nan|0.25");
    assertThat(matrix.toHtml()).contains("shape=(2, 2), dtype=float32)");
    assertThat(rows(Tensors.scalar(true).toHtml())).containsExactly("True");
    assertThat(matrix.to(Device.virtual(0)).toHtml()).contains("device=" + Device.virtual(0));
  }

  @Test
  void aTableIsAbbreviatedOnEveryAxis() {
    Tensor cube = Tensors.arange(DType.INT32, 27).reshape(3, 3, 3);
    assertThat(rows(cube.toHtml(DEFAULTS.withThreshold(0).withEdgeItems(1))))
        .containsExactly(
            "||0|…|2",
            "0|0|0|…|2",
            "|…|…|…|…",
            "|2|6|…|8",
            "…||…|…|…",
            "2|0|18|…|20",
            "|…|…|…|…",
            "|2|24|…|26");
  }

  @Test
  void aTensorWithNothingToShowHasNoTable() {
    Tensor closed = Tensors.ones(DType.INT8, 2);
    closed.close();
    assertThat(Xml.parse(closed.toHtml()).getTextContent())
        .isEqualTo("Tensor(closed, shape=(2,), dtype=int8)");
    assertThat(Xml.parse(Tensors.ones(DType.INT8, 2, 0).toHtml()).getTextContent())
        .isEqualTo("Tensor([], shape=(2, 0), dtype=int8)");
  }
}

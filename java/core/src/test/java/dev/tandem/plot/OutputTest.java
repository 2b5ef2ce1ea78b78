package dev.tandem.plot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tandem.Tensors;
import dev.tandem.plot.Drawing.Point;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import dev.tandem.testing.Xml;
import java.awt.Font;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Element;

/** Plots as SVG, HTML and PNG, and the text on them. */
class OutputTest extends Counted {
  @TempDir Path folder;

  private static Plot labelled(String text) {
    return Program.plot().withTitle(text).withXLabel(text).withYLabel(text).withLegend(text);
  }

  private static void assertShown(String text, String shown) {
    Plot plot = labelled(text);
    for (String markup : List.of(plot.toSvg(), plot.toHtml())) {
      Element root = Xml.parse(markup);
      assertThat(Xml.all(root, "*"))
          .extracting(Element::getTagName)
          .isSubsetOf("svg", "rect", "path", "text");
      assertThat(Xml.all(root, "text").stream().map(Element::getTextContent))
          .filteredOn(shown::equals)
          .hasSize(4);
      Element svg = root.getTagName().equals("svg") ? root : Xml.all(root, "svg").get(0);
      assertThat(svg.getAttribute("aria-label")).isEqualTo(shown);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"</text><b>bold</b>", "\" title='x' &amp; &", "]]><!-- <?a", "%s $1 \\ σ² 😀"})
  void aLabelStaysText(String text) {
    assertShown(text, text);
  }

  @Test
  void whatIsNoCharacterIsReplaced() {
    assertShown("a\0b\u001b\u0085\ud800c\uffff\r\n\td", "a\ufffdb\ufffd\ufffd\ufffdc\ufffd   d");
  }

  @Test
  void aLongLabelIsCutBetweenCharacters() {
    assertThat(new Drawing(labelled("😀".repeat(500))).texts())
        .filteredOn(text -> text.matches("(😀)+…"))
        .hasSize(4);
  }

  @Test
  void aLongLegendSaysWhatItLeavesOut() {
    String[] names = new String[40];
    Arrays.fill(names, "w".repeat(30));
    Plot plot = Plots.line(Tensors.scalar(1).broadcastTo(2, 40)).withLegend(names);
    assertThat(new Drawing(plot).texts()).endsWith(names[0], names[1], names[2], "and 37 more");
  }

  @Test
  void aSumTakesEachSettingFromTheFirstPlotThatHasIt() {
    Plot first = Program.plot().withTitle("first");
    Plot second = Program.plot().withTitle("second").withXLabel("time").withLegend("name");
    assertThat(new Drawing(first.plus(second)).texts())
        .contains("first", "time", "name")
        .doesNotContain("second");
  }

  @Test
  void htmlTakesThePagesColoursAndAFileHasItsOwn() {
    assertThat(Program.plot().toHtml()).contains("currentColor").doesNotContain("<rect", "color:");
    assertThat(Program.plot().toSvg()).contains("<rect", "color:");
  }

  @Test
  void noLocaleChangesIt() {
    Plot plot = Plots.line(Tensors.of(new double[] {-0.5, 1.25, Double.NaN}));
    String usual = plot.toSvg();
    Locale before = Locale.getDefault();
    try {
      for (String tag : List.of("de-DE", "ar-EG", "tr-TR")) {
        Locale.setDefault(Locale.forLanguageTag(tag));
        assertThat(plot.toSvg()).isEqualTo(usual);
      }
    } finally {
      Locale.setDefault(before);
    }
  }

  @Test
  void theNameOfAFileChoosesItsFormat() throws IOException {
    Plot plot = Program.plot();
    plot.save(folder.resolve("a.svg"));
    assertThat(Files.readString(folder.resolve("a.svg"))).isEqualTo(plot.toSvg());
    assertThatThrownBy(() -> plot.save(folder.resolve("a.pdf"))).hasMessageContaining(".png");
  }

  /** In a JVM of its own, since the JDK's code for fonts does not pass -Xcheck:jni. */
  @Test
  void aPngShowsWhatTheSvgDoes() throws Exception {
    String printed = ChildJvm.run(Painter.class, "-Dpicture=" + folder.resolve("a.PNG"));
    assumeFalse(printed.endsWith(Painter.NO_FONT), Painter.NO_FONT);
    Plot plot = Painter.plot();
    BufferedImage image = ImageIO.read(folder.resolve("a.PNG").toFile());
    assertThat(List.of(image.getWidth(), image.getHeight())).containsExactly(600, 400);
    assertThat(image.getRGB(0, 0) & 0xff).isLessThan(64);
    List<Point> points = new Drawing(plot).points(0);
    assertThat(points).hasSize(3);
    for (Point point : points) {
      assertThat(image.getRGB((int) (2 * point.x()), (int) (2 * point.y())) & 0xffffff)
          .isEqualTo(Marks.color(0));
    }
    int[] title = image.getRGB(0, 20, 200, 30, null, 0, 200);
    assertThat(Arrays.stream(title).map(rgb -> rgb & 0xff)).anyMatch(blue -> blue > 200);
  }

  static final class Painter {
    static final String NO_FONT = "no font is installed";

    private Painter() {}

    static Plot plot() {
      return Program.plot().withTitle("words").withSize(300, 200).withDarkBackground();
    }

    private static boolean hasFont() {
      try {
        return new Font(Font.SANS_SERIF, Font.PLAIN, 12).canDisplay('0');
      } catch (LinkageError | InternalError | RuntimeException none) {
        return false;
      }
    }

    public static void main(String[] arguments) throws IOException {
      System.setProperty("java.awt.headless", "true");
      if (hasFont()) {
        plot().save(Path.of(System.getProperty("picture")));
      } else {
        System.out.println(NO_FONT);
      }
    }
  }

  @Test
  void onlyAPngNeedsTheDesktopModule() throws Exception {
    assertThat(ChildJvm.run(Program.class, "--limit-modules=java.base"))
        .contains("</svg>", "a PNG needs the module java.desktop");
  }

  static final class Program {
    private Program() {}

    static Plot plot() {
      return Plots.line(Tensors.of(new int[] {1, 3, 2}));
    }

    public static void main(String[] arguments) {
      System.out.println(plot().toSvg());
      try {
        System.out.println(plot().toPng().length);
      } catch (UnsupportedOperationException e) {
        System.out.println(e.getMessage());
      }
    }
  }
}

package dev.tandem.plot;

import java.awt.AWTError;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.geom.AffineTransform;
import java.awt.geom.Ellipse2D;
import java.awt.geom.Path2D;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import javax.imageio.ImageIO;
import javax.imageio.stream.ImageOutputStream;
import javax.imageio.stream.MemoryCacheImageOutputStream;

/** Draws with Java 2D. No other class of the package needs the module {@code java.desktop}. */
final class PngCanvas implements Canvas {
  /** So that it is sharp on a dense screen. */
  private static final int ZOOM = 2;

  private final int foreground;
  private final BufferedImage image;
  private final Graphics2D graphics;

  PngCanvas(Page page) {
    Page.Size size = page.size();
    foreground = page.foreground();
    image =
        new BufferedImage(ZOOM * size.width(), ZOOM * size.height(), BufferedImage.TYPE_INT_RGB);
    try {
      graphics = image.createGraphics();
      // The first use of a font, which fails on a machine that has none.
      graphics.getFontMetrics(font(TextStyle.TICK)).stringWidth("0");
    } catch (AWTError | RuntimeException e) {
      throw Plot.cannotDraw(e);
    }
    graphics.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
    graphics.setRenderingHint(RenderingHints.KEY_STROKE_CONTROL, RenderingHints.VALUE_STROKE_PURE);
    graphics.setRenderingHint(
        RenderingHints.KEY_FRACTIONALMETRICS, RenderingHints.VALUE_FRACTIONALMETRICS_ON);
    graphics.scale(ZOOM, ZOOM);
    graphics.setColor(new Color(page.background()));
    graphics.fillRect(0, 0, size.width(), size.height());
  }

  byte[] finish() {
    graphics.dispose();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    // ImageIO would put a plain stream's bytes through a temporary file.
    try (ImageOutputStream out = new MemoryCacheImageOutputStream(bytes)) {
      ImageIO.write(image, "png", out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  @Override
  public void stroke(Polylines lines, double width, Ink ink) {
    use(ink);
    graphics.setStroke(
        new BasicStroke((float) width, BasicStroke.CAP_ROUND, BasicStroke.JOIN_ROUND));
    graphics.draw(path(lines));
  }

  @Override
  public void fill(Polylines outlines, Ink ink) {
    use(ink);
    graphics.fill(path(outlines));
  }

  @Override
  public void discs(Polylines points, double radius, Ink ink) {
    use(ink);
    for (int i = 0; i < points.size(); i++) {
      double left = points.x(i) / Polylines.STEPS - radius;
      double top = points.y(i) / Polylines.STEPS - radius;
      graphics.fill(new Ellipse2D.Double(left, top, 2 * radius, 2 * radius));
    }
  }

  @Override
  public void text(String text, TextStyle style, Anchor anchor, double x, double y) {
    use(new Ink(FOREGROUND, style.opacity));
    graphics.setFont(font(style));
    double width = graphics.getFontMetrics().getStringBounds(text, graphics).getWidth();
    double before = anchor == Anchor.START ? 0 : anchor == Anchor.END ? width : width / 2;
    AffineTransform upright = graphics.getTransform();
    graphics.translate(x, y);
    if (anchor == Anchor.UPWARDS) {
      graphics.rotate(-Math.PI / 2);
    }
    graphics.drawString(text, (float) -before, 0f);
    graphics.setTransform(upright);
  }

  private static Font font(TextStyle style) {
    return new Font(Font.SANS_SERIF, style.isBold() ? Font.BOLD : Font.PLAIN, style.size);
  }

  private void use(Ink ink) {
    int color = ink.color() == FOREGROUND ? foreground : ink.color();
    graphics.setColor(new Color((int) Math.round(255 * ink.opacity()) << 24 | color, true));
  }

  private static Path2D path(Polylines lines) {
    Path2D path = new Path2D.Float(Path2D.WIND_NON_ZERO, lines.size());
    for (int i = 0; i < lines.size(); i++) {
      double x = lines.x(i) / Polylines.STEPS;
      double y = lines.y(i) / Polylines.STEPS;
      if (lines.startsAt(i)) {
        path.moveTo(x, y);
      }
      if (!lines.startsAt(i) || lines.isDot(i)) {
        path.lineTo(x, y);
      }
    }
    return path;
  }
}

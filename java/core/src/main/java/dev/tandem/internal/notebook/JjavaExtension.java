package dev.tandem.internal.notebook;

import dev.tandem.Tensor;
import dev.tandem.plot.Plot;
import java.util.function.Function;
import org.dflib.jjava.jupyter.Extension;
import org.dflib.jjava.jupyter.kernel.BaseKernel;
import org.dflib.jjava.jupyter.kernel.display.mime.MIMEType;

/** Has JJava show tensors and plots as HTML. Only that kernel loads it, as a service. */
public final class JjavaExtension implements Extension {
  public JjavaExtension() {}

  @Override
  public void install(BaseKernel kernel) {
    register(kernel, Tensor.class, Tensor::toHtml);
    register(kernel, Plot.class, Plot::toHtml);
  }

  /** The kernel adds the plain text by itself. */
  private static <T> void register(BaseKernel kernel, Class<T> type, Function<T, String> html) {
    kernel
        .getRenderer()
        .createRegistration(type)
        .preferring(MIMEType.TEXT_HTML)
        .register(
            (value, context) ->
                context.renderIfRequested(MIMEType.TEXT_HTML, () -> html.apply(value)));
  }
}

package dev.tandem.junit;

import dev.tandem.internal.lifetime.OwnerLog;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;

/**
 * Fails a test that leaves a tensor, a view, a buffer or a lease open, and names the line that made
 * it. It opens no scope. It watches the test's own thread, from before the {@code @BeforeEach}
 * methods until after the {@code @AfterEach} methods, so tests may run in parallel. Use it as
 * {@code @ExtendWith(LeakCheckExtension.class)}.
 */
public final class LeakCheckExtension implements BeforeEachCallback, AfterEachCallback {
  private static final Namespace NAMESPACE = Namespace.create(LeakCheckExtension.class);

  /** Makes the extension, which keeps no state of its own. */
  public LeakCheckExtension() {}

  @Override
  public void beforeEach(ExtensionContext context) {
    context.getStore(NAMESPACE).put(OwnerLog.class, OwnerLog.start());
  }

  @Override
  public void afterEach(ExtensionContext context) {
    OwnerLog log = context.getStore(NAMESPACE).remove(OwnerLog.class, OwnerLog.class);
    List<String> sites = log == null ? List.of() : log.stop();
    // A test that failed midway has had no chance to close anything.
    if (sites.isEmpty() || context.getExecutionException().isPresent()) {
      return;
    }
    Map<String, Integer> counts = new TreeMap<>();
    sites.forEach(site -> counts.merge(site, 1, Integer::sum));
    StringBuilder message = new StringBuilder("the test left " + sites.size() + " open:");
    counts.forEach((site, n) -> message.append("\n  ").append(n).append(" made at ").append(site));
    throw new AssertionError(message.toString());
  }
}

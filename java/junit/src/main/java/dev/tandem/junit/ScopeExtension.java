package dev.tandem.junit;

import dev.tandem.Scope;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;

/**
 * Runs each test, with its {@code @BeforeEach} and {@code @AfterEach} methods, in a {@link Scope}
 * of its own, so that it need close nothing. Use it as {@code @ExtendWith(ScopeExtension.class)}.
 */
public final class ScopeExtension implements BeforeEachCallback, AfterEachCallback {
  private static final Namespace NAMESPACE = Namespace.create(ScopeExtension.class);

  /** Makes the extension, which keeps no state of its own. */
  public ScopeExtension() {}

  @Override
  public void beforeEach(ExtensionContext context) {
    context.getStore(NAMESPACE).put(Scope.class, Scope.open());
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Scope scope = context.getStore(NAMESPACE).remove(Scope.class, Scope.class);
    if (scope != null) {
      scope.close();
    }
  }
}

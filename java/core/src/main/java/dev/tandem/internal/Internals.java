package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.internal.fusion.Term;
import dev.tandem.internal.indexing.Entry;
import dev.tandem.internal.lifetime.Handles;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.memory.Budget;
import dev.tandem.memory.Memory;
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets Tandem's packages reach into each other's classes, without making that public. Each class
 * installs its access when it is initialised.
 */
public final class Internals {
  private static final Map<Class<?>, Object> ACCESSES = new ConcurrentHashMap<>();

  private Internals() {}

  /** Into {@link Tensor}. */
  public interface TensorAccess {
    Tensor make(Owner owner, int dtypeCode, Layout layout, Device device, boolean view);

    int dtypeCode(Tensor tensor);

    Owner owner(Tensor tensor);

    Layout layout(Tensor tensor);
  }

  /** Into {@link Expr}. */
  public interface ExprAccess {
    Expr make(Term term);

    Term term(Expr expr);
  }

  /** Into {@link Index}. */
  public interface IndexAccess {
    Entry entry(Index index);
  }

  /** Into {@link InteropDataBuffer}. */
  public interface BufferAccess {
    InteropDataBuffer make(Owner owner);
  }

  /** Into {@link Scope}. */
  public interface ScopeAccess {
    public Region region(Scope scope);

    Scope shared(ScopeOptions options);
  }

  /** Into {@link TopK}. */
  public interface TopKAccess {
    TopK make(Tensor values, Tensor indices);
  }

  /** Into {@link Budget}. */
  public interface BudgetAccess {
    Owner policy(Budget budget);
  }

  /** Into the managers that {@link Memory} has installed. */
  public interface ManagersAccess {
    /** A managed handle, an offset and a receipt; or nothing if the space has no manager. */
    long[] allocate(int space, long bytes, boolean userLocked);

    /** Whether a plan should avoid {@code bytes} of intermediates on {@code device}. */
    boolean isUnderJitPressure(Device device, long bytes);
  }

  /** A constant, so that the compiler sees through it. */
  private static final class Tensors {
    static final TensorAccess ACCESS = access(Tensor.class, TensorAccess.class);
  }

  private static final class Exprs {
    static final ExprAccess ACCESS = access(Expr.class, ExprAccess.class);
  }

  private static final class Indices {
    static final IndexAccess ACCESS = access(Index.class, IndexAccess.class);
  }

  public static <T> void install(Class<T> type, T access) {
    ACCESSES.put(type, access);
  }

  private static <T> T access(Class<?> host, Class<T> type) {
    if (!ACCESSES.containsKey(type)) {
      try {
        MethodHandles.lookup().ensureInitialized(host);
      } catch (IllegalAccessException e) {
        throw new LinkageError(host + " is not public", e);
      }
    }
    return type.cast(Objects.requireNonNull(ACCESSES.get(type)));
  }

  /** With the dtype of the owner's buffer, which a tensor's own may differ from. */
  public static Tensor tensor(Owner owner, Layout layout, Device device, boolean view) {
    return tensor(owner, Handles.dtypeCode(owner.identity()), layout, device, view);
  }

  public static Tensor tensor(
      Owner owner, int dtypeCode, Layout layout, Device device, boolean view) {
    return Tensors.ACCESS.make(owner, dtypeCode, layout, device, view);
  }

  public static int dtypeCode(Tensor tensor) {
    return Tensors.ACCESS.dtypeCode(tensor);
  }

  /** The first owner of a new buffer on the host. */
  public static Tensor tensor(long handle, Layout layout) {
    return tensor(Owner.of(handle), layout, Device.cpu(), false);
  }

  public static Owner owner(Tensor tensor) {
    return Tensors.ACCESS.owner(tensor);
  }

  public static Layout layout(Tensor tensor) {
    return Tensors.ACCESS.layout(tensor);
  }

  /** A new owner of the tensor's buffer, with another layout. */
  public static Tensor view(Tensor tensor, Layout layout) {
    Layout inherited = layout(tensor).isSealed() ? layout.sealed() : layout;
    return share("view", tensor, inherited, tensor.device(), true);
  }

  /** The same, for elements of a complex dtype in place of its parts', or the reverse. */
  public static Tensor view(Tensor tensor, DType dtype, Layout layout) {
    Layout inherited = layout(tensor).isSealed() ? layout.sealed() : layout;
    return tensor(owner(tensor).share("view"), dtype.code(), inherited, tensor.device(), true);
  }

  /** A new owner of the same elements. */
  public static Tensor share(String use, Tensor tensor) {
    return share(use, tensor, layout(tensor), tensor.device(), tensor.isView());
  }

  /** A new owner of the storage, with the same dtype. Errors call the caller {@code use}. */
  public static Tensor share(String use, Tensor base, Layout layout, Device device, boolean view) {
    return tensor(owner(base).share(use), dtypeCode(base), layout, device, view);
  }

  public static Expr expr(Term term) {
    return Exprs.ACCESS.make(term);
  }

  public static Term term(Expr expr) {
    return Exprs.ACCESS.term(expr);
  }

  public static Entry entry(Index index) {
    return Indices.ACCESS.entry(index);
  }

  public static InteropDataBuffer buffer(Owner owner) {
    return access(InteropDataBuffer.class, BufferAccess.class).make(owner);
  }

  public static Region region(Scope scope) {
    return access(Scope.class, ScopeAccess.class).region(scope);
  }

  /** Lets the owner live until the scope closes. */
  public static void keep(Owner owner, Scope scope) {
    owner.keep(region(Objects.requireNonNull(scope, "the scope is null")));
    Reference.reachabilityFence(scope);
  }

  /** Begins a stay in a {@link #sharedScope}. */
  public static Scopes.Entry enterShared(Scope scope, Scopes.Coroutine coroutine) {
    return Scopes.enterShared(region(scope), scope, coroutine);
  }

  /** A scope of {@link Scopes#createShared}. */
  public static Scope sharedScope(ScopeOptions options) {
    return access(Scope.class, ScopeAccess.class).shared(options);
  }

  public static TopK topK(Tensor values, Tensor indices) {
    return access(TopK.class, TopKAccess.class).make(values, indices);
  }

  public static Owner policy(Budget budget) {
    return access(Budget.class, BudgetAccess.class).policy(budget);
  }

  public static ManagersAccess managers() {
    return access(Memory.class, ManagersAccess.class);
  }
}

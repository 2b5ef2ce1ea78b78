package dev.tandem.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Device;
import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.stress.Arguments.Given;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Whatever shapes, dtypes and devices an op accepts, its rule accepts too, to the second order. */
class EveryGradientTest {
  private static final int DRAWS = Integer.getInteger("tandem.test.draws", 20);
  private static final String OPS = "(Tensor|Tensors|Nn|Linalg|Fft|Signal|Neighbors|Rng|Expr)\\..*";
  private static final String NOT_OPS = ".*\\.(keep|detach|wrap|copyFrom|leaseWritable)\\(.*";

  /** The refusals that the manual lists, and a singular matrix's. */
  private static final String EXPECTED =
      "(?s).*(runs has no gradient|which are not unique|ArithmeticException|running statistics).*";

  private final Map<String, Throwable> faults = new TreeMap<>();
  private int differentiated;

  @Test
  void noRuleFailsWhereItsOpSucceeds() throws IOException {
    sweep();
    faults.forEach((call, fault) -> new AssertionError(call, fault).printStackTrace());
    assertThat(faults.keySet()).isEmpty();
    assertThat(differentiated).isGreaterThan(50 * DRAWS);
    Counters.assertZeroOnceCollected();
  }

  private void sweep() throws IOException {
    try (Folder folder = Folder.create()) {
      World world = new World(List.of(Device.cpu(), Device.virtual(0)), folder);
      world.restoreSettings();
      Program program = new Program(world, new Tally(), new Dice(0));
      for (Member member : Api.MEMBERS) {
        boolean gives = member.result != void.class && !member.result.isPrimitive();
        if (gives && member.toString().matches(OPS) && !member.toString().matches(NOT_OPS)) {
          for (int i = 0; i < DRAWS; i++) {
            try (Scope scope = Scope.open()) {
              differentiate(member, program.draw(member));
              program.shareOperands();
            }
          }
        }
      }
      world.end();
    }
  }

  private void differentiate(Member member, Given given) {
    if (given == null || given.hasNull()) {
      return;
    }
    Tensor one = Tensors.scalar(1f);
    Supplier<Tensor> loss = () -> loss(member, given, one);
    try {
      loss.get().close();
    } catch (RuntimeException refused) {
      return;
    }
    try {
      Grad.of(List.of(one), () -> Grad.of(List.of(one), loss).get(one).square());
      differentiated++;
    } catch (RuntimeException e) {
      if (!e.toString().matches(EXPECTED)) {
        faults.put(member + " on " + Tally.show(given.receiver()) + Tally.show(given.values()), e);
      }
    }
  }

  /** Calls the method on copies that depend on {@code one}, and sums its squared results. */
  private static Tensor loss(Member member, Given given, Tensor one) {
    Object[] values = Arrays.stream(given.values()).map(each -> tracked(each, one)).toArray();
    Object result;
    try {
      result = member.call(tracked(given.receiver(), one), values);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
    List<?> results =
        result instanceof TensorGroup<?> group
            ? group.tensors()
            : result instanceof List<?> list ? list : Arrays.asList(result);
    Tensor total = one.dup();
    for (Object each : results) {
      if ((each instanceof Expr expr ? expr.eval() : each) instanceof Tensor tensor) {
        total = total.add(tensor.square().sum().real().dup(Device.cpu()));
      }
    }
    return total;
  }

  private static Object tracked(Object value, Tensor one) {
    if (value instanceof Tensor tensor) {
      return tensor.dtype().realType().isFloatingPoint()
          ? tensor.mul(one.castTo(tensor.dtype()))
          : tensor.dup();
    } else if (value instanceof Expr expr) {
      return ((Tensor) tracked(expr.eval(), one)).lazy();
    } else if (value instanceof Tensor[] tensors) {
      return Arrays.stream(tensors).map(each -> (Tensor) tracked(each, one)).toArray(Tensor[]::new);
    }
    return value instanceof List<?> list
        ? list.stream().map(each -> tracked(each, one)).toList()
        : value;
  }
}

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.arrow.Arrows;
import java.io.IOException;
import java.net.URL;
import java.util.Collections;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;

/**
 * Sends a tensor through Arrow. The argument is the name of the only core jar that may be there.
 */
public final class Exchange {
  public static void main(String[] arguments) throws IOException {
    List<URL> cores = Collections.list(ClassLoader.getSystemResources("dev/tandem/Tensor.class"));
    if (cores.size() != 1 || !cores.get(0).toString().contains("/" + arguments[0] + "!")) {
      throw new AssertionError(cores);
    }
    try (BufferAllocator allocator = new RootAllocator();
        Scope scope = Scope.open();
        FieldVector vector = Arrows.toVector(Tensors.of(new float[] {1, 2, 39}), allocator)) {
      double sum = Arrows.wrap(vector).sum().getDouble();
      if (sum != 42 || !vector.getObject(2).equals(39f)) {
        throw new AssertionError(vector + " sums to " + sum);
      }
    }
    System.out.println("Arrow works with " + arguments[0] + " in " + Tensor.class.getModule());
  }
}

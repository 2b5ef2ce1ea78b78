package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tandem.DType;
import dev.tandem.NativeMemoryException;
import dev.tandem.Tensors;
import dev.tandem.testing.ChildJvm;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ContainerTest {
  /**
   * Shows the child, in a mount namespace of its own, the control groups of a 512 MiB container.
   */
  private static final String MOCK =
      """
      set -e
      places=$(awk '/ - cgroup2? / { print $5 }' /proc/self/mountinfo)
      test -n "$places"
      for place in $places; do
        mount -t tmpfs none "$place"
        echo 536870912 | tee "$place/memory.max" > "$place/memory.limit_in_bytes"
      done
      exec "$@"
      """;

  @Test
  void theDefaultLimitFitsASmallContainer() throws Exception {
    List<String> command =
        new ArrayList<>(List.of("env", "unshare", "-rm", "sh", "-c", MOCK, "sh"));
    assumeTrue(
        new ProcessBuilder(command).start().waitFor() == 0,
        "this machine has no control groups, or allows no mount namespace");
    command.addAll(ChildJvm.command(Greedy.class, "-Xmx64m", "-XX:+UseG1GC"));
    // What the heap and 192 MiB for the JVM leave.
    assertThat(ChildJvm.run(command))
        .contains("cannot allocate 400000000 bytes", ((512 - 64 - 192) << 20) + " allowed");
  }

  static final class Greedy {
    public static void main(String[] args) {
      try {
        Tensors.zeros(DType.INT8, 400_000_000);
      } catch (NativeMemoryException e) {
        System.out.println(e.getMessage());
      }
    }
  }
}

package dev.tandem.stress;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** How often each method is called. One that takes milliseconds, or slows all others, is rare. */
final class Frequencies {
  private static final int USUAL = 1000;

  /** The first pattern that matches the whole of a member counts. */
  private static final List<Map.Entry<String, Integer>> WEIGHTS =
      List.of(
          Map.entry(".*\\.(gc|markConstant|setVerbose|setLimit)\\(.*", 1),
          Map.entry(".*\\.(write.*|append|save)\\(.*Path.*", 5),
          Map.entry("Plot\\.to(Svg|Html).*", 100),
          Map.entry(
              ".*\\.(report|setTracing|setStepSize|setPressureThreshold|setThreads)\\(.*", 10),
          Map.entry("HostMemory.*|.*\\.(leakReport|totalMemory|setManager|setProvider)\\(.*", 20),
          Map.entry("(Np.|Nd4jFormat|Safetensors|Archive|Csv|Pictures)\\..*|.*MXBean.*", 100),
          Map.entry("(Tensor|Lease|InteropDataBuffer)\\.(close|to|detach|keep)\\(.*", 5 * USUAL),
          Map.entry("(Expr\\.eval|OpContext\\.exec).*", 15 * USUAL));

  private static final List<Member> LOTS = new ArrayList<>();

  static {
    for (Member member : Api.MEMBERS) {
      int weight =
          WEIGHTS.stream()
              .filter(rule -> member.toString().matches(rule.getKey()))
              .map(Map.Entry::getValue)
              .findFirst()
              .orElse(USUAL);
      LOTS.addAll(Collections.nCopies(weight, member));
    }
  }

  private Frequencies() {}

  static Member draw(Dice dice) {
    return dice.pick(LOTS);
  }
}

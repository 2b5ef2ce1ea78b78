package dev.tandem.internal.fusion;

import dev.tandem.DType;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Op;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The expression of a fused call, read back from the words that a {@link Pass} wrote. */
public final class Program {
  private final List<Term> values = new ArrayList<>();
  private @Nullable Op reduction;
  private long[] reductionInts = {};

  private Program() {}

  /** The backend has accepted the words, so they are not checked. */
  public static Program read(Object[] operands, long[] words, boolean reduces) {
    Program program = new Program();
    int at = 1;
    if (reduces) {
      program.reduction = Op.byId((int) words[1]);
      at = 3 + (int) words[2];
      program.reductionInts = Arrays.copyOfRange(words, 3, at);
    }
    List<Term> values = program.values;
    for (Object operand : operands) {
      values.add(Term.of(operand));
    }
    while (at < words.length) {
      long tag = words[at++];
      if (tag == Abi.FusionTag.LONG) {
        values.add(Term.of(words[at++]));
      } else if (tag == Abi.FusionTag.DOUBLE) {
        values.add(Term.of(Double.longBitsToDouble(words[at++])));
      } else if (tag == Abi.FusionTag.CAST) {
        Node cast = new Node.Cast(dtype(words[at++]));
        values.add(new Term(cast, values.get((int) words[at++])));
      } else {
        Op op = Op.byId((int) tag);
        Term[] read = new Term[op.leastInputs()];
        for (int i = 0; i < read.length; i++) {
          read[i] = values.get((int) words[at++]);
        }
        values.add(new Term(new Node.Apply(op), read));
      }
    }
    return program;
  }

  private static DType dtype(long code) {
    return Arrays.stream(DType.values())
        .filter(each -> each.code() == code)
        .findAny()
        .orElseThrow();
  }

  /** The inputs, and then each step after those that it reads. The last is the result. */
  public List<Term> values() {
    return values;
  }

  /** What closes the expression, if anything does. */
  public @Nullable Op reduction() {
    return reduction;
  }

  public long[] reductionInts() {
    return reductionInts;
  }
}

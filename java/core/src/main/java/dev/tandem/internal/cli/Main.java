package dev.tandem.internal.cli;

import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.NoSuchElementException;

/** The commands of {@code java -jar tandem.jar}. */
public final class Main {
  private static final int FAILED = 1;
  private static final int MISUSED = 2;

  private static final String USAGE =
      """
      Usage: java -jar tandem.jar COMMAND

        inspect FILE      list each array's dtype, shape, range and NaN count
        convert IN OUT    write the arrays of IN in the format that OUT is named for
        doctor            report the platform, the devices and the memory
          --self-test     and compare each device's results with the CPU's
          --benchmark     and time each GPU against bare calls of its driver

      Files are npy, npz, safetensors (or the index of a sharded checkpoint), GGUF,
      ND4J streams, DL4J model zips and CSV, and are told by their content.

      Options:
        --member NAME     take only this array of an archive
        --dtype TYPE      read CSV as this dtype, or cast other arrays to it;
                          an integer type must hold every value
        --to FORMAT       npy, npz, safetensors, sharded, gguf, nd4j or csv, whatever OUT's name
        --quantize TYPE   pack the matrices of a GGUF file whose rows are whole blocks:
                          Q8_0, Q4_0, Q5_0, Q4_K, Q5_K or Q6_K
        --compress        deflate an npz
        --shard-bytes N   the size of a shard (default 5000000000)

      For reading CSV, where its content does not tell:
        --delimiter MARK  --decimal MARK  --thousands MARK   (a character, tab or space)
        --header true|false  --skip-lines N  --max-rows N  --comment PREFIX
        --columns NAME,...  --columns-at INDEX,...  --missing WORD,...  --charset NAME
        --keep-empty-rows true|false  --trailing-delimiter true|false
      """;

  private Main() {}

  public static void main(String[] args) {
    System.exit(run(List.of(args), System.out, System.err, Progress.isTerminal()));
  }

  /** Runs a command, and gives its exit status. */
  static int run(List<String> words, PrintStream out, PrintStream err, boolean terminal) {
    if (words.contains("--help") || words.contains("-h") || words.equals(List.of("help"))) {
      out.print(USAGE);
      return 0;
    }
    try {
      if (!words.isEmpty() && words.get(0).equals("doctor")) {
        return Doctor.run(words.subList(1, words.size()), out) ? 0 : FAILED;
      }
      Arguments arguments = Arguments.parse(words);
      Progress progress = new Progress(err, terminal);
      try (Scope scope = Scope.open();
          Contents contents = Contents.open(arguments, progress)) {
        if (arguments.command().equals("inspect")) {
          return Inspect.run(contents, out) ? 0 : FAILED;
        }
        Convert.run(contents, arguments, progress, err);
        return 0;
      }
    } catch (Arguments.Misuse misuse) {
      err.println("tandem: " + misuse.getMessage());
      err.print(words.isEmpty() ? USAGE : "Try --help.\n");
      return MISUSED;
    } catch (IOException
        | IllegalArgumentException
        | NoSuchElementException
        | NativeMemoryException
        | LinkageError failure) {
      err.println("tandem: " + explain(failure));
      return FAILED;
    }
  }

  private static String explain(Throwable failure) {
    if (failure instanceof FileSystemException file && file.getReason() == null) {
      if (failure instanceof NoSuchFileException) {
        return file.getFile() + ": no such file";
      } else if (failure instanceof AccessDeniedException) {
        return file.getFile() + ": permission denied";
      }
    }
    String message = failure.getMessage();
    return message == null ? failure.toString() : Arguments.withFlags(message);
  }
}

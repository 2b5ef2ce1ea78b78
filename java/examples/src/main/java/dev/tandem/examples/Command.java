package dev.tandem.examples;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.NativeMemoryException;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The arguments of an example, and the way that each one reports a failure. */
public final class Command {
  /** What an example does. It takes its options first, and then its operands. */
  public interface Body {
    void run(Command command) throws IOException;
  }

  private final List<String> words;

  private Command(List<String> words) {
    this.words = new ArrayList<>(words);
  }

  /** Runs {@code body}, and returns the exit status. */
  public static int run(
      String usage, List<String> args, PrintStream out, PrintStream err, Body body) {
    try {
      if (args.contains("--help")) {
        out.println("usage: " + usage);
      } else {
        body.run(new Command(args));
      }
      return 0;
    } catch (NoSuchFileException e) {
      err.println("error: " + (e.getReason() == null ? "there is no file " : "") + e.getMessage());
    } catch (AccessDeniedException e) {
      err.println("error: access to " + e.getFile() + " is denied");
    } catch (IOException | NativeMemoryException | DeviceException e) {
      err.println("error: " + e.getMessage());
    } catch (IllegalArgumentException e) {
      err.println("error: " + e.getMessage() + "\nusage: " + usage);
    }
    return 2;
  }

  /** Takes out an option whose value matches {@code pattern}, which {@code what} describes. */
  public Optional<String> option(String name, String pattern, String what) {
    int at = words.indexOf(name);
    if (at < 0) {
      return Optional.empty();
    }
    words.remove(at);
    String value = at < words.size() ? words.remove(at) : "";
    if (!value.matches(pattern)) {
      throw new IllegalArgumentException(name + " needs " + what + ", not \"" + value + "\"");
    }
    return option(name, pattern, what).or(() -> Optional.of(value));
  }

  /** Takes out an option whose value is a positive number. */
  public Optional<Integer> count(String name) {
    return option(name, "[1-9]\\d{0,8}", "a positive number").map(Integer::valueOf);
  }

  /** Takes out an option whose value is a number of 0 or more. */
  public Optional<Double> number(String name) {
    return option(name, "\\d*\\.?\\d+(e-\\d+)?", "a number, such as 0.01").map(Double::valueOf);
  }

  /** Takes out an option that has no value, and says whether it was there. */
  public boolean flag(String name) {
    return words.removeIf(name::equals);
  }

  /** Takes out an option whose value is a path. */
  public Optional<Path> path(String name) {
    return option(name, "[^-].*", "a path").map(Path::of);
  }

  /** Takes out {@code --device}, which is the CPU unless it is given. */
  public Device device() {
    String name = option("--device", "cpu|best|(cuda|virtual):\\d\\d?", "a device").orElse("cpu");
    String[] parts = name.split(":", 2);
    return switch (parts[0]) {
      case "best" -> Device.best();
      case "cuda" -> Device.cuda(Integer.parseInt(parts[1]));
      case "virtual" -> Device.virtual(Integer.parseInt(parts[1]));
      default -> Device.cpu();
    };
  }

  /** Refuses any word that is left. */
  public void end() {
    if (!operands().isEmpty()) {
      throw new IllegalArgumentException("\"" + words.get(0) + "\" belongs to no option");
    }
  }

  /** The words that are no options. */
  public List<String> operands() {
    for (String word : words) {
      if (word.matches("-\\S+")) {
        throw new IllegalArgumentException("there is no option " + word);
      }
    }
    return List.copyOf(words);
  }
}

package dev.tandem.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.call.Call;
import dev.tandem.io.Npy;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * The process of a Java contender; python/workers.py describes its commands. JMH runs in it one
 * iteration at a time, instead of forking, so that the peers can take their turns in between.
 */
final class Worker {
  private final List<Tensor> inputs = new ArrayList<>();
  private Device device = Device.cpu();

  private Worker() {}

  public static void main(String[] arguments) throws IOException, RunnerException {
    Worker worker = new Worker();
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      System.out.println("=" + worker.answer(List.of(line.split("\t", -1))));
    }
  }

  private String answer(List<String> command) throws IOException, RunnerException {
    switch (command.get(0)) {
      case "version" -> {
        return Tandem.version() + " on Java " + Runtime.version();
      }
      case "instructions" -> {
        return Tandem.instructionSet();
      }
      case "gpu" -> {
        device = Device.cuda(0);
        // It lasts as long as the process.
        Scope.open(ScopeOptions.defaults().withDevice(device));
        return device.toString();
      }
      case "ops" -> {
        return NativeOps.opNames();
      }
      case "reach" -> {
        return reach();
      }
      case "measure" -> {
        return measure(Long.parseLong(command.get(1)), Integer.parseInt(command.get(2)));
      }
      case "loop" -> {
        return String.valueOf(loop().measure(Long.parseLong(command.get(1)), device));
      }
      case "repeat" -> loop().repeat(Long.parseLong(command.get(1)));
      case "load" -> load(command.get(1), command.subList(2, command.size()));
      case "threads" -> Measured.work(0).setThreads(Integer.parseInt(command.get(1)));
      case "save" ->
          save(
              Path.of(command.get(1)),
              Integer.parseInt(command.get(2)),
              Integer.parseInt(command.get(3)));
      default -> throw new IllegalArgumentException("no command " + command.get(0));
    }
    return "";
  }

  private void load(String code, List<String> operands) throws IOException {
    inputs.forEach(Tensor::close);
    inputs.clear();
    for (String operand : operands) {
      String[] stepsAndFile = operand.split(":", 2);
      inputs.add(Inputs.read(Path.of(stepsAndFile[1]), stepsAndFile[0], device));
    }
    NamedCall call = new NamedCall(code, inputs);
    Measured.load(call.makesWork() ? () -> (Work) call.run() : () -> call);
  }

  private static Loop loop() {
    return (Loop) Measured.work(0);
  }

  private static String reach() {
    Work work = Measured.work(0);
    Set<String> reached = new TreeSet<>();
    Call.observe(reached::add);
    work.release(work.run());
    Call.observe(null);
    return String.join(" ", reached);
  }

  private static void save(Path file, int part, int sample) throws IOException {
    Work work = Measured.work(0);
    try (Scope scope = Scope.open()) {
      Object result = work.run();
      Tensor values =
          result instanceof TensorGroup<?> group ? group.tensors().get(part) : work.values(result);
      long step = (values.length() / sample + 1) | 1;
      DType wide = DType.resultType(values.dtype(), DType.FLOAT64);
      Npy.write(values.ravel().get("::" + step).castTo(wide), file);
      work.release(result);
    }
  }

  private static String measure(long milliseconds, int callers) throws RunnerException {
    OptionsBuilder options = new OptionsBuilder();
    options
        .include(Measured.class.getName())
        .forks(0)
        .threads(callers)
        .syncIterations(callers > 1)
        .warmupIterations(0)
        .measurementIterations(1)
        .measurementTime(TimeValue.milliseconds(milliseconds))
        .mode(Mode.Throughput)
        .timeUnit(TimeUnit.NANOSECONDS)
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
    return String.valueOf(1 / new Runner(options).runSingle().getPrimaryResult().getScore());
  }
}

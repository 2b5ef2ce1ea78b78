package dev.tandem.kryo;

import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.CompatibleFieldSerializer;
import com.google.gson.Gson;
import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.objenesis.strategy.StdInstantiatorStrategy;

/** On Kryo 5. The tests of the Spark module have Kryo 4. */
class TensorSerializerTest {
  private final Scope scope = Scope.open();
  private final Kryo kryo = new Kryo();

  @AfterEach
  void close() {
    scope.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void tensorsAndWhatFollowsThemComeBack(boolean references) {
    kryo.setReferences(references);
    kryo.register(ArrayList.class);
    kryo.register(Tensor.class, new TensorSerializer());
    List<Object> sent =
        new ArrayList<>(List.of(Tensors.scalar(7), Tensors.zeros(DType.INT8, 0, 2)));
    for (DType dtype : DType.values()) {
      sent.add(Tensors.arange(DType.INT32, 6).castTo(dtype).reshape(2, 3).transpose());
    }
    sent.addAll(List.of(Tensors.arange(DType.FLOAT32, 300_000), sent.get(0), "the end"));

    Input in = new Input(new ByteArrayInputStream(write(sent)), 64);
    List<?> arrived = (List<?>) kryo.readClassAndObject(in);

    assertThat(arrived).hasSameSizeAs(sent).last().isEqualTo("the end");
    for (int i = 0; i < sent.size() - 1; i++) {
      assertEqual((Tensor) sent.get(i), (Tensor) arrived.get(i));
    }
  }

  @Test
  void aCopyHasElementsOfItsOwn() {
    kryo.register(Tensor.class, new TensorSerializer());
    Tensor original = Tensors.of(new int[] {1, 2});
    assertThat(kryo.copy(original).addi(1).toIntArray()).containsExactly(2, 3);
    assertThat(original.toIntArray()).containsExactly(1, 2);
  }

  @Test
  void aTruncatedStreamIsRefused() {
    kryo.register(Tensor.class, new TensorSerializer());
    byte[] whole = write(Tensors.ones(DType.FLOAT32, 4));
    Input in = new Input(Arrays.copyOf(whole, whole.length - 1));
    assertThatThrownBy(() -> kryo.readClassAndObject(in))
        .isInstanceOf(KryoException.class)
        .hasMessageContaining("not valid");
  }

  @Test
  void nothingCopiesATensorFieldByField() {
    Tensor tensor = Tensors.ones(DType.FLOAT32, 4);
    kryo.register(Tensor.class);
    assertThatThrownBy(() -> write(tensor)).hasMessageContaining("NeedsTensorSerializer");

    String remedy = "kryo.register(Tensor.class, new dev.tandem.kryo.TensorSerializer())";
    kryo.setRegistrationRequired(false);
    kryo.setInstantiatorStrategy(new StdInstantiatorStrategy());
    assertThatThrownBy(() -> write(tensor)).hasMessageContaining(remedy);
    assertThatThrownBy(() -> kryo.copy(tensor)).hasMessageContaining(remedy);
    kryo.register(Tensor.class, new CompatibleFieldSerializer<>(kryo, Tensor.class));
    assertThatThrownBy(() -> write(tensor)).hasMessageContaining(remedy);
    assertThatThrownBy(() -> new Gson().toJson(tensor)).hasMessageContaining(remedy);
  }

  @Test
  void aProgramWithoutKryoCompilesWithoutAWarning(@TempDir Path folder) throws IOException {
    Path program =
        Files.writeString(
            folder.resolve("User.java"),
            "class User { Object x = dev.tandem.Tensors.scalar(1).neg(); }");
    Path module =
        Files.writeString(
            folder.resolve("module-info.java"), "module user { requires dev.tandem; }");
    String jar = System.getProperty("tandem.test.jar");
    assertCompiles("-cp", jar, "-d", folder + "/plain", program.toString());
    assertCompiles("-p", jar, "-d", folder + "/modular", program.toString(), module.toString());
  }

  private static void assertCompiles(String... arguments) {
    List<String> all = new ArrayList<>(List.of("-Xlint:all", "-Werror", "-proc:none"));
    all.addAll(List.of(arguments));
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler().run(null, log, log, all.toArray(String[]::new));
    assertThat(status).as("%s", log).isZero();
  }

  private byte[] write(Object value) {
    Output out = new Output(64, -1);
    kryo.writeClassAndObject(out, value);
    return out.toBytes();
  }
}

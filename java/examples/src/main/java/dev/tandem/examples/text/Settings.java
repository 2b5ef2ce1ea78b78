package dev.tandem.examples.text;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A JSON object of a model's folder, with errors that name the file and the key. */
record Settings(Path path, JsonObject values) {
  static Settings read(Path path) throws IOException {
    try {
      return new Settings(path, JsonParser.parseString(Files.readString(path)).getAsJsonObject());
    } catch (JsonParseException | IllegalStateException | CharacterCodingException e) {
      throw (IOException) new FormatException(path + " is not a JSON object").initCause(e);
    }
  }

  boolean has(String key) {
    return values.has(key) && !values.get(key).isJsonNull();
  }

  /** An object inside it, which is empty if there is none. */
  Settings part(String key) {
    return new Settings(path, values.get(key) instanceof JsonObject part ? part : new JsonObject());
  }

  String text(String key, String usual) {
    return values.get(key) instanceof JsonPrimitive value ? value.getAsString() : usual;
  }

  /** One number, or a list of them. */
  List<Long> integers(String key) {
    JsonElement found = values.get(key);
    return (found instanceof JsonArray list ? list.asList().stream() : Stream.ofNullable(found))
        .filter(each -> each instanceof JsonPrimitive value && value.isNumber())
        .map(JsonElement::getAsLong)
        .toList();
  }

  void require(String key, String wanted) throws FormatException {
    if (!text(key, "").equals(wanted)) {
      throw new FormatException(
          "%s: %s is %s, but this example needs %s".formatted(path, key, values.get(key), wanted));
    }
  }

  double positive(String key) throws FormatException {
    if (values.get(key) instanceof JsonPrimitive value
        && value.isNumber()
        && value.getAsDouble() > 0) {
      return value.getAsDouble();
    }
    throw new FormatException(path + ": " + key + " is not a positive number");
  }

  double positive(String key, double usual) throws FormatException {
    return has(key) ? positive(key) : usual;
  }

  int size(String key) throws FormatException {
    return (int) Math.ceil(positive(key));
  }
}

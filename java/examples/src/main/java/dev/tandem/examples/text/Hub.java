package dev.tandem.examples.text;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Downloads models from the Hugging Face hub. A file enters the cache only once it is whole. */
public record Hub(String endpoint, Path cache, PrintStream progress) {
  private static final int TIMEOUT_MILLIS = 60_000;
  private static final int MOST_REDIRECTS = 5;

  /** The hub and the cache that {@code HF_ENDPOINT} and {@code XDG_CACHE_HOME} name. */
  public static Hub of(Map<String, String> environment, PrintStream progress) {
    String endpoint = environment.getOrDefault("HF_ENDPOINT", "https://huggingface.co");
    return new Hub(
        endpoint.replaceAll("/+$", ""), Caches.folder(environment).resolve("models"), progress);
  }

  static boolean isName(String name) {
    return name.matches("\\w[\\w.-]*/\\w[\\w.-]*");
  }

  /** Returns the folder of a model, after fetching those of its files that are not there. */
  public Path fetch(String name, List<String> files) throws IOException {
    Path folder = cache.resolve(name);
    if (files.stream().allMatch(file -> Files.exists(folder.resolve(file)))) {
      return folder;
    }
    Files.createDirectories(cache);
    try (FileChannel turn = FileChannel.open(cache.resolve("lock"), CREATE, WRITE)) {
      turn.lock();
      for (String file : files) {
        if (!Files.exists(folder.resolve(file))) {
          fetchFile(name, file, folder.resolve(file));
        }
      }
    }
    return folder;
  }

  private void fetchFile(String name, String file, Path target) throws IOException {
    // One name under the lock, so that what a killed run left is overwritten.
    Path partial = cache.resolve("partial");
    try {
      download(URI.create(endpoint + "/" + name + "/resolve/main/" + file), file, partial);
      Files.createDirectories(target.getParent());
      Files.move(partial, target, ATOMIC_MOVE);
    } catch (IOException e) {
      throw new IOException(
          "there is no folder %s, and its %s could not be fetched from %s: %s. Try again, or name a folder that holds the model"
              .formatted(
                  name, file, endpoint, e.getClass() == IOException.class ? e.getMessage() : e),
          e);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private void download(URI first, String label, Path partial) throws IOException {
    HttpURLConnection answer = ask(first);
    // The hub tags a large file with its SHA-256. A server that it redirects to does not.
    String tag = answer.getResponseCode() == 200 ? answer.getHeaderField("ETag") : null;
    URI address = first;
    for (int i = 0; i < MOST_REDIRECTS && answer.getHeaderField("Location") != null; i++) {
      tag = tag == null ? answer.getHeaderField("X-Linked-ETag") : tag;
      address = address.resolve(answer.getHeaderField("Location"));
      answer.disconnect();
      answer = ask(address);
    }
    if (answer.getResponseCode() != 200) {
      int code = answer.getResponseCode();
      String why = List.of(401, 403, 404).contains(code) ? "has no such public file" : "failed";
      throw new IOException("the hub " + why + " (HTTP " + code + ")");
    }
    if (String.valueOf(answer.getContentType()).startsWith("text/html")) {
      throw new IOException("the server sent a web page in its place");
    }
    String digest = Objects.requireNonNullElse(tag, "").replaceAll("^W/|\"", "");
    boolean hasDigest = digest.matches("[0-9a-f]{64}");
    long size = answer.getContentLengthLong();
    if (size < 0 && !hasDigest && answer.getHeaderField("Transfer-Encoding") == null) {
      throw new IOException("the server does not say how long the file is");
    }
    String received = save(answer.getInputStream(), size, label, partial);
    if (size >= 0 && Files.size(partial) != size) {
      throw new IOException("it broke off after " + Files.size(partial) + " of " + size + " bytes");
    }
    if (hasDigest && !received.equals(digest)) {
      throw new IOException("its checksum is wrong");
    }
  }

  private static HttpURLConnection ask(URI address) throws IOException {
    if (!address.isAbsolute() || !address.getScheme().matches("https?")) {
      throw new IOException(address + " is not a web address");
    }
    HttpURLConnection connection = (HttpURLConnection) address.toURL().openConnection();
    connection.setInstanceFollowRedirects(false);
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    return connection;
  }

  /** Returns the SHA-256 of what it wrote. */
  private String save(InputStream body, long size, String label, Path partial) throws IOException {
    MessageDigest digest = Caches.sha256();
    try (body;
        FileChannel out = FileChannel.open(partial, CREATE, TRUNCATE_EXISTING, WRITE);
        ProgressBar bar = new ProgressBar(progress, "fetching " + label, size)) {
      byte[] bytes = new byte[1 << 16];
      for (int count; (count = body.read(bytes)) >= 0; bar.add(count)) {
        digest.update(bytes, 0, count);
        for (ByteBuffer rest = ByteBuffer.wrap(bytes, 0, count); rest.hasRemaining(); ) {
          out.write(rest);
        }
      }
      out.force(true);
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}

package dev.tandem.examples.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Downloads from a hub of the test's own, on loopback. */
class HubTest {
  /** The SHA-256 of "abc", from FIPS 180. */
  private static final String DIGEST =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

  private final ByteArrayOutputStream progress = new ByteArrayOutputStream();
  private volatile HttpHandler storage = exchange -> send(exchange, "abc", 3);
  private HttpServer server;
  private Hub hub;

  @BeforeEach
  void serve(@TempDir Path cache) throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/storage", exchange -> storage.handle(exchange));
    server.createContext(
        "/owner/name/resolve/main/deep/file",
        exchange -> {
          exchange.getResponseHeaders().add("Location", "/storage");
          exchange.getResponseHeaders().add("X-Linked-ETag", '"' + DIGEST + '"');
          exchange.sendResponseHeaders(302, -1);
          exchange.close();
        });
    server.start();
    String endpoint = "http://localhost:" + server.getAddress().getPort() + "/";
    Map<String, String> environment =
        Map.of("HF_ENDPOINT", endpoint, "XDG_CACHE_HOME", cache.toString());
    hub = Hub.of(environment, new PrintStream(progress, true, UTF_8));
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private static void send(HttpExchange exchange, String body, int promised) throws IOException {
    exchange.sendResponseHeaders(200, promised);
    exchange.getResponseBody().write(body.getBytes(UTF_8));
    exchange.getResponseBody().flush();
    // Throws if the body is short, and the server then drops the connection.
    exchange.getResponseBody().close();
  }

  private Path fetch() throws IOException {
    return hub.fetch("owner/name", List.of("deep/file")).resolve("deep/file");
  }

  @Test
  void aModelIsFetchedOnceAndThenNeedsNoNetwork() throws IOException {
    assertThat(fetch()).hasContent("abc");
    assertThat(progress.toString(UTF_8)).contains("fetching deep/file [###", "100%");
    server.stop(0);
    assertThat(fetch()).hasContent("abc");
  }

  @Test
  void aBrokenDownloadIsNeverTakenForAWholeOne() throws IOException {
    storage = exchange -> send(exchange, "ab", 3);
    assertThatThrownBy(this::fetch).hasMessageContaining("broke off after 2 of 3 bytes");
    storage = exchange -> send(exchange, "abd", 3);
    assertThatThrownBy(this::fetch).hasMessageContaining("checksum");
    storage =
        exchange -> {
          exchange.getResponseHeaders().add("Content-Type", "text/html");
          send(exchange, "abc", 3);
        };
    assertThatThrownBy(this::fetch).hasMessageContaining("a web page");
    assertThat(hub.cache().toFile().list()).containsExactly("lock");
    storage = exchange -> send(exchange, "abc", 3);
    assertThat(fetch()).hasContent("abc");
  }

  @Test
  void saysWhyThereIsNoModel() {
    assertThatThrownBy(() -> Model.find("owner/other", hub))
        .hasMessageContainingAll("no folder owner/other", "HTTP 404");
    assertThatThrownBy(() -> Model.find("../lost/model", hub))
        .hasMessageContaining("neither a folder nor a model's name");
    server.stop(0);
    assertThatThrownBy(this::fetch)
        .hasMessageContainingAll("could not be fetched from http://localhost", "name a folder");
  }
}

package dev.tandem.internal.loader;

import java.io.File;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Loads the native library: the file that {@code tandem.library} names, or else the jar's own,
 * unpacked into the first folder that is private and allows code to run.
 *
 * <p>Every program's start-up passes through here, so the loader uses no lambda, stream, regular
 * expression or message digest: the first use of each costs more than all the rest.
 */
public final class NativeLibrary {
  private static final String LIBRARY = "tandem.library";
  private static final String CACHE_DIR = "tandem.cacheDir";

  /** The private folder that the library was unpacked into, or an empty string. */
  public static volatile String privateFolder = "";

  /** Whether another class loader had the library when this one loaded it. */
  public static volatile boolean hasOtherLoaders;

  private NativeLibrary() {}

  /** Loads the library for this class loader, or throws {@link UnsatisfiedLinkError}. */
  public static void load() {
    String own = System.getProperty(LIBRARY, "");
    if (!own.isEmpty()) {
      loadOwn(own);
      return;
    }
    BundledLibrary library = BundledLibrary.forThisPlatform();
    String chosen = System.getProperty(CACHE_DIR, "");
    StringBuilder failures = new StringBuilder();
    for (String place : chosen.isEmpty() ? defaultPlaces() : Set.of(chosen)) {
      try {
        Path parent = Path.of(place);
        Path folder = chosen.isEmpty() ? PrivateFolder.in(parent) : PrivateFolder.inTrusted(parent);
        loadFrom(new LibraryCache(folder, library));
        privateFolder = folder.toString();
        return;
      } catch (IOException | InvalidPathException | UnsatisfiedLinkError e) {
        if (String.valueOf(e.getMessage()).contains("GLIBC_")) {
          // No other place would help, and each would keep a copy.
          throw new UnsatisfiedLinkError(
              "Tandem's native library needs a newer glibc: "
                  + e.getMessage()
                  + "\n"
                  + BundledLibrary.platformAdvice());
        }
        failures.append("\n  ").append(place).append(": ").append(e);
      }
    }
    throw new UnsatisfiedLinkError(
        "Tandem could not load its native library from any of these places:"
            + failures
            + "\nSet -D"
            + CACHE_DIR
            + "=FOLDER to a writable folder that is not mounted noexec. "
            + BundledLibrary.platformAdvice());
  }

  private static void loadOwn(String file) {
    try {
      System.load(new File(file).getAbsolutePath());
    } catch (UnsatisfiedLinkError e) {
      throw new UnsatisfiedLinkError(
          "Tandem could not load -D" + LIBRARY + "=" + file + ": " + e.getMessage());
    }
  }

  /** The JVM binds a file to one class loader, so each further loader takes a copy of its own. */
  private static void loadFrom(LibraryCache cache) throws IOException {
    for (int copy = 0; ; copy++) {
      try {
        System.load(cache.file(copy).toString());
        return;
      } catch (UnsatisfiedLinkError e) {
        if (!String.valueOf(e.getMessage()).contains("in another classloader")) {
          throw e;
        }
        hasOtherLoaders = true;
      }
    }
  }

  private static Set<String> defaultPlaces() {
    Set<String> places = new LinkedHashSet<>();
    places.add(System.getenv("XDG_CACHE_HOME"));
    places.add(System.getProperty("user.home") + File.separator + ".cache");
    places.add(new File(System.getProperty("java.io.tmpdir")).getAbsolutePath());
    places.add(System.getenv("XDG_RUNTIME_DIR"));
    if (File.separatorChar == '/') {
      places.add("/var/tmp");
      places.add("/dev/shm");
    }
    places.remove(null);
    places.remove("");
    return places;
  }
}

package dev.tandem.stress;

import dev.tandem.RawAddress;
import dev.tandem.Tensor;
import java.io.IOException;
import java.lang.module.ModuleDescriptor.Exports;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.lang.module.ModuleReference;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The methods that the jar exports, found by reflection so that a new one is never left out. */
final class Api {
  /** Each public method of each public class, but for those that deal in raw addresses. */
  static final List<Member> MEMBERS;

  static {
    try {
      MEMBERS = members();
    } catch (IOException | URISyntaxException | ClassNotFoundException e) {
      throw new LinkageError("the jar cannot be listed", e);
    }
  }

  private Api() {}

  private static List<Member> members()
      throws IOException, URISyntaxException, ClassNotFoundException {
    List<Member> members = new ArrayList<>();
    for (Class<?> type : classes()) {
      for (Method method : type.getMethods()) {
        if (!method.getDeclaringClass().getName().startsWith("java.")
            && !method.isBridge()
            // It calls no native code of ours, and the JDK's for fonts fails -Xcheck:jni.
            && !method.getName().equals("toPng")
            && !method.isAnnotationPresent(RawAddress.class)) {
          members.add(new Member(type, method));
        }
      }
    }
    members.sort(Comparator.comparing(Member::toString));
    return List.copyOf(members);
  }

  private static List<Class<?>> classes()
      throws IOException, URISyntaxException, ClassNotFoundException {
    Path jar = Path.of(Tensor.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    ModuleReference module = ModuleFinder.of(jar).find("dev.tandem").orElseThrow();
    Set<String> exported =
        module.descriptor().exports().stream()
            .filter(exports -> !exports.isQualified())
            .map(Exports::source)
            // Kryo calls that one, and is not here.
            .filter(name -> !name.equals("dev.tandem.kryo"))
            .collect(Collectors.toSet());
    List<Class<?>> classes = new ArrayList<>();
    try (ModuleReader reader = module.open()) {
      for (String file : reader.list().filter(name -> name.matches("[^-]+\\.class")).toList()) {
        String name = file.replaceFirst("\\.class$", "").replace('/', '.');
        if (exported.contains(name.substring(0, name.lastIndexOf('.')))) {
          classes.add(Class.forName(name, false, Tensor.class.getClassLoader()));
        }
      }
    }
    // The methods of a sealed family are listed under each class that has them.
    classes.removeIf(
        type -> !isPublic(type) || (type.isSealed() && Modifier.isAbstract(type.getModifiers())));
    return classes;
  }

  private static boolean isPublic(Class<?> type) {
    return type == null
        || (Modifier.isPublic(type.getModifiers()) && isPublic(type.getEnclosingClass()));
  }
}

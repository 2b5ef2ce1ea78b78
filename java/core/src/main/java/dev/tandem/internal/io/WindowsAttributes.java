package dev.tandem.internal.io;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.AclFileAttributeView;
import java.nio.file.attribute.UserDefinedFileAttributeView;

/** Carries a file's ACL and alternate streams over to its replacement. Native code does Unix's. */
final class WindowsAttributes {
  private WindowsAttributes() {}

  static boolean apply() {
    return File.separatorChar == '\\';
  }

  static void copy(Path old, Path fresh) throws IOException {
    if (Files.notExists(old)) {
      return;
    }
    try {
      UserDefinedFileAttributeView streams = streams(old);
      for (String name : streams.list()) {
        ByteBuffer value = ByteBuffer.allocate(streams.size(name));
        streams.read(name, value);
        streams(fresh).write(name, value.flip());
      }
    } catch (FileSystemException refused) {
      // FAT and some shares keep none.
    }
    if (Files.getFileStore(fresh).supportsFileAttributeView(AclFileAttributeView.class)) {
      acl(fresh).setAcl(acl(old).getAcl());
    }
  }

  private static UserDefinedFileAttributeView streams(Path file) {
    return Files.getFileAttributeView(file, UserDefinedFileAttributeView.class);
  }

  private static AclFileAttributeView acl(Path file) {
    return Files.getFileAttributeView(file, AclFileAttributeView.class);
  }
}

// Lists the kernels of a program in place of running them, so that any size costs nothing. The
// folder gets each source as N.cu, with NVRTC's options in its first line, and a line in `launches`
// for each launch. The kernel cache on disk must start empty.

#include <elf.h>

#include <cstdlib>
#include <fstream>

#include "mock.h"

const char* const listing = getenv("DOUBLE_LISTING");

std::string list_source(const std::string& source, int count, const char** options) {
  LOCKED;
  static u64 listed = 0;
  Elf64_Ehdr image{};
  memcpy(image.e_ident, ELFMAG, SELFMAG);
  image.e_machine = EM_CUDA, image.e_entry = ++listed;
  std::ofstream file(listing + ("/" + std::to_string(listed)) + ".cu");
  file << "//";
  for (int i = 0; i < count; i++) file << ' ' << options[i];
  file << '\n' << source;
  return {(const char*)&image, sizeof image};
}

void list_launch(u64 kernel, unsigned blocks, unsigned threads) {
  std::ofstream(listing + std::string("/launches"), std::ios::app) << kernel << ' ' << blocks << ' ' << threads << '\n';
}

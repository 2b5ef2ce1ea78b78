// Modules and launches. A cubin of NVIDIA's own compiler loads, but its launches do nothing.

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "grid.h"

constexpr int SHARED_SIZE_BYTES = 1, MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
// What a module takes of the device's memory.
constexpr int MODULE_BYTES = 4096;

// The variables that have no first value, which are those in shared memory.
static std::span<char> shared_memory_of(const Elf64_Ehdr* image, void* library) {
  link_map* loaded;
  dlinfo(library, RTLD_DI_LINKMAP, &loaded);
  for (auto& section : std::span((const Elf64_Shdr*)((const char*)image + image->e_shoff), image->e_shnum)) {
    if (section.sh_type == SHT_NOBITS) return {(char*)loaded->l_addr + section.sh_addr, section.sh_size};
  }
  return {};
}

API int cuModuleLoadData(Module** module, const Elf64_Ehdr* image) {
  ENTER();
  REQUIRE(memcmp(image, ELFMAG, SELFMAG) == 0, NO_BINARY);
  if (free_bytes[current()->device] < MODULE_BYTES) return OUT_OF_MEMORY;
  free_bytes[current()->device] -= MODULE_BYTES;
  *module = new Module{current()};
  if (image->e_machine == EM_CUDA) return (*module)->number = image->e_entry, SUCCESS;
  // The loader tells libraries apart by name, so none is used twice.
  static int serial = 0;
  std::string path = BUILD_FOLDER "/module-" + std::to_string(serial++) + "-XXXXXX";
  int file = mkstemp(path.data());
  ssize_t bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
  void* library = write(file, image, bytes) == bytes ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  close(file);
  unlink(path.c_str());
  if (!library) return breach(NO_BINARY, dlerror());
  auto [architecture, argument_bytes, threads] = *(size_t(*)[3])dlsym(library, "mock_facts");
  std::span<char> shared = shared_memory_of(image, library);
  REQUIRE((int)architecture == CAPABILITIES[current()->device], NO_BINARY);
  REQUIRE(argument_bytes <= 4096 && threads <= MOST_THREADS && shared.size() <= PLAIN_SHARED_BYTES, NO_BINARY);
  *(mock::Runtime**)dlsym(library, "mock_runtime") = &runtime;
  auto kernel = (void (*)(const void*))dlsym(library, "kernel");
  **module = {current(), kernel, argument_bytes, threads, PLAIN_SHARED_BYTES - shared.size(), shared};
  return SUCCESS;
}

// It does not wait, so a queued launch of the module's kernel faults.
API int cuModuleUnload(Module* module) {
  ENTER();
  REQUIRE(module->context == current() && module->is_loaded, INVALID_HANDLE);
  free_bytes[current()->device] += MODULE_BYTES;
  return module->is_loaded = false, SUCCESS;
}

API int cuFuncGetAttribute(int* value, int attribute, const Module* function) {
  ENTER();
  REQUIRE(attribute == SHARED_SIZE_BYTES, INVALID_VALUE);
  return *value = function->shared.size(), SUCCESS;
}

API int cuFuncSetAttribute(Module* function, int attribute, int value) {
  ENTER();
  REQUIRE(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0, INVALID_VALUE);
  REQUIRE(value + function->shared.size() <= SHARED_LIMITS[current()->device], INVALID_VALUE);
  return function->most_dynamic_bytes = value, SUCCESS;
}

API int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  ENTER();
  REQUIRE(strcmp(name, "kernel") == 0, NOT_FOUND);
  return *function = module, SUCCESS;
}

API int cuLaunchKernel(const Module* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                       unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                       Stream* stream, char** parameters, void** extra) {
  ENTER(stream);
  REQUIRE(stream && function->context == current(), INVALID_HANDLE);
  REQUIRE(blocks > 0 && blocks < 1u << 31 && grid_y == 1 && grid_z == 1, INVALID_VALUE);
  REQUIRE(threads > 0 && threads <= function->most_threads, INVALID_VALUE);
  REQUIRE(block_y == 1 && block_z == 1 && !extra, INVALID_VALUE);
  REQUIRE(shared_bytes <= function->most_dynamic_bytes, INVALID_VALUE);
  counters[LAUNCHES]++;
  if (listing) list_launch(function->number, blocks, threads);
  std::vector<char> copy(parameters[0], parameters[0] + function->argument_bytes);
  if (function->kernel) stream->push([=] { run_grid(function, blocks, threads, shared_bytes, copy.data()); });
  return SUCCESS;
}

// Modules and launches. Each thread of a block is a fibre, and one warp runs as far ahead of the
// next as barriers let it. A cubin of NVIDIA's own compiler loads, but its launches do nothing.

#include <dlfcn.h>
#include <elf.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "mock.h"
#include "runtime.h"

constexpr unsigned WARP = 32, MOST_THREADS = 256, STACK_BYTES = 256 << 10;

struct Module {
  Context* context;
  void (*kernel)(const void*) = nullptr;
  size_t argument_bytes = 0;
};

enum Stop { FINISHED, AT_BARRIER, AT_SHUFFLE };

static struct Fibre {
  jmp_buf place;
  Stop stop;
  u64 offered, received;
  int wanted;
} fibres[MOST_THREADS];

static jmp_buf scheduler;
static const Module* running;
static const void* arguments;
static void pause_at(Stop stop);

static Runtime runtime = {
    0, 0, 0,
    [](u64 address, unsigned long bytes, unsigned long alignment) {
      alignas(64) static char nowhere[64];
      void* host = reach(running->context, address, bytes, alignment);
      return host ? host : nowhere;
    },
    [] { pause_at(AT_BARRIER); },
    [](u64 word, int lane) {
      Fibre& self = fibres[runtime.thread];
      self.offered = word;
      self.wanted = lane;
      pause_at(AT_SHUFFLE);
      return self.received;
    },
    from_half, to_half};

static void pause_at(Stop stop) {
  fibres[runtime.thread].stop = stop;
  if (!_setjmp(fibres[runtime.thread].place)) _longjmp(scheduler, 1);
}

static void resume(unsigned thread) {
  runtime.thread = thread;
  if (!_setjmp(scheduler)) _longjmp(fibres[thread].place, 1);
}

static void start_fibre(unsigned thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {malloc(STACK_BYTES), 0, STACK_BYTES};
  makecontext(&context, [] { for (;; running->kernel(arguments)) pause_at(FINISHED); }, 0);
  runtime.thread = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

// Gives where all of a warp's lanes stopped, or -1 if they disagree.
static int run_warp(unsigned first) {
  for (Fibre* lanes = fibres + first;;) {
    for (unsigned lane = 0; lane < WARP; lane++) resume(first + lane);
    for (unsigned lane = 0; lane < WARP; lane++) {
      if (lanes[lane].stop != lanes[0].stop) return -1;
      lanes[lane].received = lanes[lanes[lane].wanted % WARP].offered;
    }
    if (lanes[0].stop != AT_SHUFFLE) return lanes[0].stop;
  }
}

static void run(const Module* module, unsigned blocks, unsigned threads, const void* given) {
  static unsigned started = 0;
  while (started < threads) start_fibre(started++);
  running = module, arguments = given, runtime.blocks = blocks;
  // Backwards, since nothing may count on an order.
  for (runtime.block = blocks; runtime.block-- > 0;) {
    for (int stop = AT_BARRIER; stop != FINISHED;) {
      stop = run_warp(0);
      for (unsigned first = WARP; first < threads && stop >= 0; first += WARP) {
        if (run_warp(first) != stop) stop = -1;
      }
      if (stop < 0) {
        module->context->failure = breach(LAUNCH_FAILED, "all threads reach each shuffle and barrier");
        started = 0;
        return;
      }
    }
  }
}

API int cuModuleLoadData(Module** module, const Elf64_Ehdr* image) {
  ENTER();
  REQUIRE(memcmp(image, ELFMAG, SELFMAG) == 0, NO_BINARY);
  *module = new Module{current()};
  if (image->e_machine == EM_CUDA) return SUCCESS;
  // The loader tells libraries apart by name, so none is used twice.
  static int serial = 0;
  std::string path = BUILD_FOLDER "/module-" + std::to_string(serial++) + "-XXXXXX";
  int file = mkstemp(path.data());
  ssize_t bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
  void* library = write(file, image, bytes) == bytes ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  close(file);
  unlink(path.c_str());
  if (!library) return breach(NO_BINARY, dlerror());
  REQUIRE(*(int*)dlsym(library, "architecture") == CAPABILITIES[current()->device], NO_BINARY);
  *(Runtime**)dlsym(library, "runtime") = &runtime;
  (*module)->kernel = (void (*)(const void*))dlsym(library, "kernel");
  (*module)->argument_bytes = *(size_t*)dlsym(library, "argument_bytes");
  REQUIRE((*module)->argument_bytes <= 4096, NO_BINARY);
  return SUCCESS;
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
  REQUIRE(threads > 0 && threads <= MOST_THREADS && threads % WARP == 0, INVALID_VALUE);
  REQUIRE(block_y == 1 && block_z == 1 && shared_bytes == 0 && !extra, INVALID_VALUE);
  counters[LAUNCHES]++;
  std::vector<char> copy(parameters[0], parameters[0] + function->argument_bytes);
  if (function->kernel) stream->push([=] { run(function, blocks, threads, copy.data()); });
  return SUCCESS;
}

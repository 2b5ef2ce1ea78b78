// NVRTC, as the host's compiler with shim.h. Its cubin is a shared library.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include "mock.h"

constexpr int INVALID_OPTION = 5, COMPILATION = 6;

struct Program {
  std::string source, log, image;
};

API int nvrtcVersion(int* major, int* minor) { return *major = 12, *minor = 0, SUCCESS; }
API int nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(CAPABILITIES), SUCCESS; }
API int nvrtcGetSupportedArchs(int* all) { return memcpy(all, CAPABILITIES, sizeof CAPABILITIES), SUCCESS; }

API int nvrtcCreateProgram(Program** program, const char* source, const char*, int, char**, char**) {
  return *program = new Program{source, "", ""}, SUCCESS;
}

API int nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }

API int nvrtcCompileProgram(Program* program, int count, const char** options) {
  int architecture = 0;
  char suffix = 0;
  for (int i = 0; i < count; i++) sscanf(options[i], "--gpu-architecture=sm_%d%c", &architecture, &suffix);
  {
    LOCKED;
    REQUIRE(architecture != 0, INVALID_OPTION);
    counters[COMPILATIONS]++;
  }
  if (listing) return program->image = list_source(program->source, count, options), SUCCESS;
  std::string path = BUILD_FOLDER "/kernel-XXXXXX";
  close(mkstemp(path.data()));
  // Elementwise kernels are many and short, so they are compiled in the least time.
  std::string level = program->source.find("#define EXPRESSION") == std::string::npos ? "-O1" : "-O0";
  bool has_matrices = program->source.find("mma.sync") != std::string::npos;
  std::string command = "exec c++ -x c++ -std=c++17 " + level + " -pipe -w -ffp-contract=off -fno-exceptions -fPIC"
      " -fno-asynchronous-unwind-tables -fvisibility-inlines-hidden -fno-gnu-unique -Wl,-Bsymbolic -shared -nostdlib"
      " -fno-threadsafe-statics"
      " -include '" SOURCE_FOLDER "/shim.h' -DARCHITECTURE=" + std::to_string(architecture) +
      (architecture == 90 && suffix == 'a' ? " -D__CUDA_ARCH_FEAT_SM90_ALL" : "") +
      (has_matrices ? " -include '" SOURCE_FOLDER "/matrix.h'" : "") +
      " -o '" + path + "' - 2>'" + path + ".log'";
  FILE* compiler = popen(command.c_str(), "we");
  fputs(program->source.c_str(), compiler);
  int status = pclose(compiler);
  auto take = [](const std::string& name) {
    std::ifstream file(name, std::ios::binary);
    unlink(name.c_str());
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  program->image = take(path);
  program->log = take(path + ".log");
  return status == 0 ? SUCCESS : COMPILATION;
}

API int nvrtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size() + 1, SUCCESS; }
API int nvrtcGetProgramLog(Program* program, char* log) { return strcpy(log, program->log.c_str()), SUCCESS; }
API int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->image.size(), SUCCESS; }

API int nvrtcGetCUBIN(Program* program, char* image) {
  return program->image.copy(image, program->image.size()), SUCCESS;
}

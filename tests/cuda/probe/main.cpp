// Runs the kernel on its input through the driver's calls, and prints the words that it leaves.
//
//   probe BLOCKS THREADS SHARED_BYTES WORDS < kernel.cu
//
// The kernel's only argument is the address of that many 32-bit words, which start as zeros.

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <string>

using Handle = void*;
using Address = unsigned long long;

extern "C" {
int cuInit(unsigned), cuDeviceGet(int*, int), cuDevicePrimaryCtxRetain(Handle*, int), cuCtxPushCurrent_v2(Handle);
int cuStreamCreate(Handle*, unsigned), cuStreamSynchronize(Handle);
int cuMemAllocManaged(Address*, size_t, unsigned), cuMemsetD8Async(Address, unsigned char, size_t, Handle);
int cuModuleLoadData(Handle*, const void*), cuModuleGetFunction(Handle*, Handle, const char*);
int cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**);
int nvrtcCreateProgram(Handle*, const char*, const char*, int, char**, char**), nvrtcCompileProgram(Handle, int, const char**);
int nvrtcGetProgramLogSize(Handle, size_t*), nvrtcGetProgramLog(Handle, char*);
int nvrtcGetCUBINSize(Handle, size_t*), nvrtcGetCUBIN(Handle, char*);
}

static void check(int code) {
  if (code) exit(1);
}

static std::string compile(const std::string& source) {
  Handle program;
  const char* option = "--gpu-architecture=sm_90";
  check(nvrtcCreateProgram(&program, source.c_str(), "probe.cu", 0, nullptr, nullptr));
  bool failed = nvrtcCompileProgram(program, 1, &option);
  size_t bytes;
  check((failed ? nvrtcGetProgramLogSize : nvrtcGetCUBINSize)(program, &bytes));
  std::string result(bytes, 0);
  check((failed ? nvrtcGetProgramLog : nvrtcGetCUBIN)(program, result.data()));
  if (failed) fputs(result.c_str(), stderr);
  return check(failed), result;
}

int main(int count, char** arguments) {
  check(count != 5);
  int blocks = atoi(arguments[1]), threads = atoi(arguments[2]), shared_bytes = atoi(arguments[3]), words = atoi(arguments[4]);
  std::string image = compile({std::istreambuf_iterator<char>(std::cin), {}});
  int device;
  Handle context, stream, module, function;
  Address out;
  void* parameters[] = {&out};
  check(cuInit(0) || cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&context, device) || cuCtxPushCurrent_v2(context));
  check(cuStreamCreate(&stream, 1) || cuMemAllocManaged(&out, 4 * words, 1) || cuMemsetD8Async(out, 0, 4 * words, stream));
  check(cuModuleLoadData(&module, image.data()) || cuModuleGetFunction(&function, module, "kernel"));
  check(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, parameters, nullptr) || cuStreamSynchronize(stream));
  for (int i = 0; i < words; i++) printf(i ? " %d" : "%d", ((int*)out)[i]);
}

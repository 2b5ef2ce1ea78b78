// Captures a graph that fills a word with ones, launches it, and prints the driver's codes and the word.
//
//   capture FAULT
//
// FAULT is what it also does: none, wait, allocate, stream, thread, or free.

#include <cstdio>
#include <string>
#include <thread>

using Handle = void*;
using Address = unsigned long long;

extern "C" {
int cuInit(unsigned), cuDeviceGet(int*, int), cuDevicePrimaryCtxRetain(Handle*, int), cuCtxPushCurrent_v2(Handle);
int cuStreamCreate(Handle*, unsigned), cuStreamSynchronize(Handle);
int cuMemAllocManaged(Address*, size_t, unsigned), cuMemFree_v2(Address), cuMemsetD8Async(Address, unsigned char, size_t, Handle);
int cuStreamBeginCapture_v2(Handle, int), cuStreamEndCapture(Handle, Handle*);
int cuGraphInstantiateWithFlags(Handle*, Handle, Address), cuGraphLaunch(Handle, Handle);
}

int main(int, char** arguments) {
  std::string fault = arguments[1];
  int device;
  Handle context, stream, other, graph, executable;
  Address word, more;
  if (cuInit(0) || cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&context, device) || cuCtxPushCurrent_v2(context) ||
      cuStreamCreate(&stream, 1) || cuStreamCreate(&other, 1) || cuMemAllocManaged(&word, 4, 1)) {
    return 1;
  }
  *(int*)word = 0;
  int code = cuStreamBeginCapture_v2(stream, 1) | cuMemsetD8Async(word, 0xff, 4, stream);
  if (fault == "wait") code = cuStreamSynchronize(stream);
  if (fault == "allocate") code = cuMemAllocManaged(&more, 4, 1);
  if (fault == "stream") code = cuMemsetD8Async(word, 1, 4, other);
  if (fault == "thread") std::thread([&] { code = cuStreamEndCapture(stream, &graph); }).join();
  int ended = cuStreamEndCapture(stream, &graph);
  printf("%d %d", code, ended);
  if (code || ended || cuStreamSynchronize(stream) || cuGraphInstantiateWithFlags(&executable, graph, 0)) return 0;
  printf(" %d", *(int*)word);
  if (fault == "free") cuMemFree_v2(word);
  cuGraphLaunch(executable, other);
  int ran = cuStreamSynchronize(other);
  printf(" %d", ran ? ran : *(int*)word);
}

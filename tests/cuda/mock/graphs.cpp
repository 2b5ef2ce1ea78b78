// Stream capture and graphs. A graph keeps the addresses and the kernels that it was captured with, so
// it faults if either is gone by the time that it runs.

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string_view>

#include "mock.h"

constexpr int THREAD_LOCAL_MODE = 1;

struct Executable {
  std::shared_ptr<const Graph> graph;
};

// The stream that this thread is capturing.
static thread_local Stream* capturing;

// A captured stream takes only work. The thread that captures may not wait, allocate or free, and its
// work on any other stream would run now and be missing from the graph.
int admit_during_capture(const char* call, const Stream* stream) {
  auto is_one_of = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return std::string_view(call).starts_with(start); });
  };
  if (is_one_of({"cuStreamBeginCapture", "cuStreamEndCapture"})) return SUCCESS;
  Graph* spoiled = nullptr;
  if (stream && stream->capture) {
    if (stream != capturing || is_one_of({"cuStream", "cuEvent", "cuGraph"})) spoiled = stream->capture;
  } else if (capturing && (stream || is_one_of({"cuMem", "cuEventSynchronize", "cuModuleUnload"}))) {
    spoiled = capturing->capture;
  }
  if (!spoiled) return SUCCESS;
  spoiled->is_spoiled = true;
  fprintf(stderr, "CUDA mock: in %s\n", call);
  return breach(CAPTURE_UNSUPPORTED, "a capture only queues work, on its own stream");
}

API int cuStreamBeginCapture_v2(Stream* stream, int mode) {
  ENTER(stream);
  REQUIRE(stream && !stream->capture && !capturing, ILLEGAL_STATE);
  // The global mode would forbid other threads to allocate and to wait.
  REQUIRE(mode == THREAD_LOCAL_MODE, INVALID_VALUE);
  stream->capture = new Graph{current(), {}};
  capturing = stream;
  return counters[CAPTURES]++, SUCCESS;
}

API int cuStreamEndCapture(Stream* stream, Graph** graph) {
  LOCKED;
  REQUIRE(stream && stream->capture, ILLEGAL_STATE);
  REQUIRE(stream == capturing, CAPTURE_WRONG_THREAD);
  std::unique_ptr<Graph> captured(stream->capture);
  stream->capture = nullptr;
  capturing = nullptr;
  *graph = nullptr;
  if (int code = admit(__func__, stream)) return code;
  if (captured->is_spoiled) return CAPTURE_INVALIDATED;
  return *graph = captured.release(), counters[GRAPHS]++, SUCCESS;
}

API int cuGraphInstantiateWithFlags(Executable** executable, const Graph* graph, u64 flags) {
  ENTER();
  REQUIRE(graph && graph->context == current() && flags == 0, INVALID_VALUE);
  return *executable = new Executable{std::make_shared<Graph>(*graph)}, counters[GRAPHS]++, SUCCESS;
}

API int cuGraphDestroy(Graph* graph) {
  ENTER();
  REQUIRE(graph, INVALID_VALUE);
  return delete graph, counters[GRAPHS]--, SUCCESS;
}

// A launch that is queued still runs.
API int cuGraphExecDestroy(Executable* executable) {
  ENTER();
  REQUIRE(executable, INVALID_VALUE);
  return delete executable, counters[GRAPHS]--, SUCCESS;
}

API int cuGraphLaunch(const Executable* executable, Stream* stream) {
  ENTER(stream);
  REQUIRE(stream && executable && executable->graph->context == current(), INVALID_VALUE);
  counters[GRAPH_LAUNCHES]++;
  stream->push([graph = executable->graph] {
    for (auto& step : graph->work) {
      if (!graph->context->failure) step();
    }
  });
  return SUCCESS;
}

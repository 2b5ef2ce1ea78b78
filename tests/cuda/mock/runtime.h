// What a kernel that was compiled for the host asks of the mock.
#pragma once

struct Runtime {
  unsigned thread, block, blocks;
  void* (*reach)(unsigned long long address, unsigned long bytes, unsigned long alignment);
  void (*barrier)();
  unsigned long long (*shuffle)(unsigned long long word, int lane);
  float (*from_half)(unsigned short bits);
  unsigned short (*to_half)(double value);
};

// What the probes share. Word 0 gets the last line that failed, and word 1 counts the threads that ran.

struct Arguments { u64 out; };

#define EXPECT(...) if (!(__VA_ARGS__)) atomicMax(&element<i32>(p.out, 0), __LINE__)
#define STARTED atomicAdd(&element<i32>(p.out, 1), 1)
#line 1

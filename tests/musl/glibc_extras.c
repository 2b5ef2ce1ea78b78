// The few functions that Temurin takes from glibc and musl lacks. Tandem's library calls none of them.

typedef unsigned long size_t;
void *calloc(size_t, size_t), *dlsym(void *, const char *), free(void *);
char *strdup(const char *), *strtok_r(char *, const char *, char **);

void *__rawmemchr(char *text, int wanted) {
  while (*text != (char)wanted) text++;
  return text;
}
void *__sched_cpualloc(size_t count) { return calloc((count + 63) / 64, 8); }
void __sched_cpufree(void *set) { free(set); }
char *__strdup(const char *text) { return strdup(text); }
char *__strtok_r(char *text, const char *marks, char **rest) { return strtok_r(text, marks, rest); }
void *dlvsym(void *library, const char *name, const char *version) { return dlsym(library, name); }
int malloc_trim(size_t keep) { return 0; }

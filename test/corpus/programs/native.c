// Usage: native thread|heap|lazy

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void* volatile latest;

static void* Filled(size_t size) {
  latest = memset(malloc(size), 1, size);
  return latest;
}

// Frees each request's scratch buffer, but not its result.
static void* LeakResults(void* unused) {
  for (;;) {
    void* scratch = Filled(60000);
    Filled(8000);
    free(scratch);
    usleep(10000);
  }
  return unused;
}

// Gives back all that it touches, as jemalloc does. The pages stay in its RSS.
static void FreeLazily(void) {
  const size_t size = 1 << 17;
  for (;;) {
    char* block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memset(block, 1, size), size, MADV_FREE);
    usleep(100000);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "lazy") == 0) FreeLazily();
  if (strcmp(argv[1], "heap") == 0) LeakResults(NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, LeakResults, NULL);
  pthread_exit(NULL);
}

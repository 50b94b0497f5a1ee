// Takes each step that its arguments name, in order. Tests find a line by its closing comment.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

constexpr int Never = -1;

// The source lines hold what CTest would take for a defect, and what HTML would take for markup.
__global__ void fill(int *out, int n) {
  int i = threadIdx.x;
  if (i < n) out[i] = i == Never ? 0 : i;  // <b>&amp; write
}

__global__ void gather(int *out, const int *in, int i) {
  *out = in[i];  // read
}

static int *allocate(int n) {
  int *p = nullptr;
  cudaMalloc(&p, n * sizeof *p);  // allocation
  return p;
}

static void take(const char *step, int *a, int *b) {
  auto is = [&](const char *name) { return !strcmp(step, name); };
  void *p;
  if (is("clean")) fill<<<1, 32>>>(a, 10);
  if (is("write")) fill<<<1, 32>>>(a, 11);
  if (is("read")) gather<<<1, 1>>>(a, b, 10);
  if (is("stale")) {
    int *gone = allocate(1);
    cudaFree(gone);
    gather<<<1, 1>>>(a, gone, 0);
  }
  if (is("leak")) allocate(256);
  if (is("free")) cudaFree(a + 1);                // bad free
  if (is("huge")) cudaMalloc(&p, size_t(1) << 50);  // huge
  if (is("limit")) cudaDeviceSetLimit(cudaLimit(99), 1);
  if (is("wide")) fill<<<1, 2048>>>(a, 0);
  if (is("probe")) {
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, &p);
    cudaStreamQuery(0);
  }
  if (is("wait")) printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize())), fflush(stdout);
  if (is("pause")) puts("paused"), fflush(stdout), pause();
  if (is("fork") && !fork()) exit(0);
  if (is("fork")) wait(nullptr);
  if (is("fail")) cudaFree(a), cudaFree(b), exit(3);
  if (is("_exit")) _exit(0);
  if (is("_Exit")) _Exit(0);
  if (is("quick_exit")) quick_exit(0);
  if (is("alarm")) signal(SIGALRM, [](int) { _exit(0); }), raise(SIGALRM);
  if (is("true")) execlp("true", "true", nullptr);
  if (is("absent")) execlp("absent", "absent", nullptr);
  if (is("vfork") && !vfork()) _exit(0);
  if (is("abort")) abort();
  if (is("crash")) raise(SIGSEGV);
  if (is("kill")) raise(SIGKILL);
}

int main(int, char **argv) {
  int *a = allocate(10), *b = allocate(10);
  for (char **step = argv + 1; *step; step++) {
    if (!strcmp(*step, "exec")) execv(argv[0], step);
    take(*step, a, b);
  }
  cudaDeviceSynchronize();
  cudaFree(a);
  cudaFree(b);
}

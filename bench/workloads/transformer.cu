// Greedy decoding with a small transformer: one token at a time, with a key-value cache.
#include "bench.h"

constexpr int THREADS = 256, HEAD_SIZE = 64;

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Op> __device__ float warp_reduce(float value, Op op) {
  for (int offset = 16; offset > 0; offset /= 2)
    value = op(value, __shfl_xor_sync(~0u, value, offset));
  return value;
}

template <class Op> __device__ float block_reduce(float value, Op op, float identity) {
  __shared__ float by_warp[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  value = warp_reduce(value, op);
  __syncthreads();
  if (lane == 0) by_warp[warp] = value;
  __syncthreads();
  return warp_reduce(lane < blockDim.x / 32 ? by_warp[lane] : identity, op);
}

__global__ void embed_token(float *x, const float *table, const int *tokens, int pos, int dim) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < dim) x[i] = table[tokens[pos] * dim + i];
}

__global__ void rms_norm(float *out, const float *x, int dim) {
  float squares = 0;
  for (int i = threadIdx.x; i < dim; i += blockDim.x) squares += x[i] * x[i];
  float scale = rsqrtf(block_reduce(squares, Sum(), 0) / dim + 1e-5f);
  for (int i = threadIdx.x; i < dim; i += blockDim.x) out[i] = x[i] * scale;
}

__global__ void linear(float *out, const float *w, const float *x, int rows, int cols, bool add) {
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0;
  for (int j = lane; j < cols; j += 32) sum += w[(size_t)row * cols + j] * x[j];
  sum = warp_reduce(sum, Sum());
  if (lane == 0) out[row] = add ? out[row] + sum : sum;
}

// One block for each head.
__global__ void attend(float *out, const float *q, const float *keys, const float *values,
                       int length, int dim) {
  extern __shared__ float scores[];
  int head = blockIdx.x * HEAD_SIZE;
  float top = -INFINITY, total = 0;
  for (int t = threadIdx.x; t < length; t += blockDim.x) {
    float score = 0;
    for (int i = 0; i < HEAD_SIZE; i++) score += q[head + i] * keys[t * dim + head + i];
    scores[t] = score * rsqrtf(HEAD_SIZE);
    top = fmaxf(top, scores[t]);
  }
  top = block_reduce(top, Max(), -INFINITY);
  for (int t = threadIdx.x; t < length; t += blockDim.x) total += scores[t] = expf(scores[t] - top);
  total = block_reduce(total, Sum(), 0);
  for (int i = threadIdx.x; i < HEAD_SIZE; i += blockDim.x) {
    float sum = 0;
    for (int t = 0; t < length; t++) sum += scores[t] * values[t * dim + head + i];
    out[head + i] = sum / total;
  }
}

__global__ void silu(float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] /= 1 + expf(-x[i]);
}

__global__ void pick_token(int *token, const float *logits, int words) {
  float top = -INFINITY;
  int choice = 0;
  for (int i = threadIdx.x; i < words; i += blockDim.x)
    if (logits[i] > top) top = logits[i], choice = i;
  if (top == block_reduce(top, Max(), -INFINITY)) atomicMax(token, choice);
}

static void project(float *out, const float *w, const float *x, int rows, int cols, bool add) {
  linear<<<ceil_div(rows, THREADS / 32), THREADS>>>(out, w, x, rows, cols, add);
}

WORKLOAD(transformer_decode) {
  int dim = bench.size(1024, 64), hidden = 4 * dim, words = bench.size(16000, 200);
  int layers = bench.size(6, 2), steps = bench.size(24, 3), square = dim * dim;
  Buffer<float> table = bench.random_floats(words * dim, 0.05f);
  Buffer<float> weights = bench.random_floats(layers * 12 * square, 0.05f);
  bench.time([&] {
    Buffer<float> x(dim), normed(dim), q(dim), mixed(dim), wide(hidden), logits(words);
    Buffer<float> key_cache(layers * steps * dim), value_cache(layers * steps * dim);
    Buffer<int> tokens(steps + 1);
    tokens.fill_bytes(0);
    for (int pos = 0; pos < steps; pos++) {
      embed_token<<<ceil_div(dim, THREADS), THREADS>>>(x, table, tokens, pos, dim);
      for (int layer = 0; layer < layers; layer++) {
        const float *w = weights + layer * 12 * square;
        float *keys = key_cache + layer * steps * dim, *values = value_cache + layer * steps * dim;
        rms_norm<<<1, THREADS>>>(normed, x, dim);
        project(q, w, normed, dim, dim, false);
        project(keys + pos * dim, w + square, normed, dim, dim, false);
        project(values + pos * dim, w + 2 * square, normed, dim, dim, false);
        attend<<<dim / HEAD_SIZE, THREADS, (pos + 1) * sizeof(float)>>>(mixed, q, keys, values,
                                                                        pos + 1, dim);
        project(x, w + 3 * square, mixed, dim, dim, true);
        rms_norm<<<1, THREADS>>>(normed, x, dim);
        project(wide, w + 4 * square, normed, hidden, dim, false);
        silu<<<ceil_div(hidden, THREADS), THREADS>>>(wide, hidden);
        project(x, w + 8 * square, wide, dim, hidden, true);
      }
      rms_norm<<<1, THREADS>>>(normed, x, dim);
      project(logits, table, normed, words, dim, false);
      pick_token<<<1, THREADS>>>(tokens + pos + 1, logits, words);
    }
    bench.result(logits);
    bench.result(tokens);
  });
}

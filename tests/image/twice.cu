// The second unit of the separately compiled program.
__device__ float twice(float x) { return 2 * x; }

// expect: double-free
// witness: 0
// A class owns its buffer; one path releases the buffer behind its back.
#include <cstdio>
#include <string>

class DeviceArray {
public:
    explicit DeviceArray(size_t count) { cudaMalloc(&data_, count * sizeof(int)); }
    ~DeviceArray() { cudaFree(data_); } // FAULT
    int *get() const { return data_; }
    void release()
    {
        cudaFree(data_);
#if !BUG
        data_ = nullptr;
#endif
    }

private:
    int *data_ = nullptr;
};

__global__ void fill(int *out, int value)
{
    out[threadIdx.x] = value;
}

int main(int argc, char **argv)
{
    int value = argc > 1 ? std::stoi(argv[1]) : 1;
    DeviceArray array(32);
    if (value == 0) {
        puts("nothing to do");
        array.release();
        return 0;
    }
    fill<<<1, 32>>>(array.get(), value);
    return cudaDeviceSynchronize() != cudaSuccess;
}

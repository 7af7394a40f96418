/* For tools/check-kernels to refuse: 1024 threads get 64 registers each, and hold more values. */
__global__ void __launch_bounds__(1024) spills(volatile int *values)
{
    constexpr int count = 100;
    int held[count];
#pragma unroll
    for (int i = 0; i < count; i++)
        held[i] = values[i];
#pragma unroll
    for (int i = 0; i < count; i++)
        values[i] = held[count - 1 - i];
}

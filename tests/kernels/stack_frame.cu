/* For tools/check-kernels to refuse: an array indexed at run time lives in local memory. */
__global__ void stack_frame(int *values)
{
    int counts[64] = {};
    for (int i = 1; i < values[0]; i++)
        counts[values[i] % 64]++;
    values[0] = counts[values[1] % 64];
}

/* For tools/check-kernels to refuse: a constant without its `f` makes the product a double. */
__global__ void double_precision(float *values)
{
    values[0] *= 0.1;
}

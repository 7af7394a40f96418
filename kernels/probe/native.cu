/* The one file that is built without PTX, so the driver cannot compile it for another GPU. */
#include "kernels/launch.h"

static __global__ void native_kernel()
{
}

const void *native_probe_kernel(void)
{
    return (const void *)native_kernel;
}

// Marks for functions in headers that both the host's compiler and nvcc read.
#pragma once

#ifdef __CUDACC__
#define LINALG_HOST_DEVICE __host__ __device__
// For a template that calls device functions when nvcc compiles it, and host functions otherwise.
#define LINALG_KERNEL_CODE __device__
#else
#define LINALG_HOST_DEVICE
#define LINALG_KERNEL_CODE
#endif

# The kernels that take longest to compile come first.
linalgd_sources(sources small/*.cu */*.cu */*.cc *.cc)
linalgd_backend(cuda SOURCES ${sources} PRIVATE CUDA::cublas CUDA::cudart_static)

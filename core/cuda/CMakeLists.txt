set(CMAKE_CUDA_STANDARD 20)
# CMake knows this flag only from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

# The generator of fused kernels needs no GPU, so it is a library of its own, which tests link too.
add_subdirectory(jit)

# The kernels that take longest to compile come first.
linalgd_sources(sources small/*.cu */*.cu */*.cc *.cc)
list(FILTER sources EXCLUDE REGEX "/jit/[^/]*$")
linalgd_backend(cuda SOURCES ${sources} PRIVATE CUDA::cublas CUDA::cudart_static CUDA::cusolver linalgd_jit)
target_compile_options(linalgd_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)

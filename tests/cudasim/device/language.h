// CUDA C++'s keywords, built-in variables and vector types, for g++. Follows interface.h. It is parsed for
// every kernel, so it includes nothing.
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 900

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) // the bound is read from the real compiler's output
// One block runs at a time, so its shared memory can be the module's thread-local storage.
#define __shared__ thread_local

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef uint3 dim3;

// The driver sets these whenever it switches threads.
extern "C" uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

// clang-format off
#define CUDASIM_VECTORS(T, name) \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
CUDASIM_VECTORS(signed char, char) CUDASIM_VECTORS(unsigned char, uchar)
CUDASIM_VECTORS(short, short) CUDASIM_VECTORS(unsigned short, ushort)
CUDASIM_VECTORS(int, int) CUDASIM_VECTORS(unsigned, uint)
CUDASIM_VECTORS(long long, longlong) CUDASIM_VECTORS(unsigned long long, ulonglong)
CUDASIM_VECTORS(float, float) CUDASIM_VECTORS(double, double)
struct int3 { int x, y, z; };
struct float3 { float x, y, z; };
inline int3 make_int3(int x, int y, int z) { return {x, y, z}; }
inline float3 make_float3(float x, float y, float z) { return {x, y, z}; }
// clang-format on

// ---- Entries: a kernel's parameters, as its signature declares them ----

template <typename T> constexpr cudasim_kind cudasim_kind_of = __is_class(T) ? CUDASIM_CLASS : CUDASIM_NUMBER;
template <typename T> constexpr cudasim_kind cudasim_kind_of<T *> = CUDASIM_POINTER;

template <auto kernel> struct cudasim_kernel;
template <typename... Types, void (*kernel)(Types...)> struct cudasim_kernel<kernel> {
  template <int... positions>
  __attribute__((no_sanitize("kernel-address", "alignment"))) static void run_thread(void *const *arguments) {
    kernel(*(Types *)arguments[positions]...);
  }
  static constexpr cudasim_parameter parameters[] = {
      {sizeof(Types), alignof(Types), cudasim_kind_of<Types>}..., {}};
  template <int count = sizeof...(Types)> static constexpr cudasim_entry entry(unsigned max_threads) {
    return {run_thread<__integer_pack(count)...>, parameters, count, max_threads};
  }
};

#define CUDASIM_ENTRY(symbol, max_threads, ...)                                                  \
  extern "C" __attribute__((visibility("default"))) const cudasim_entry cudasim_entry_##symbol = \
      cudasim_kernel<__VA_ARGS__>::entry(max_threads);

// Compares the `params` of a raw CUDA kernel with its function's real parameters, as it compiles.
#ifndef MF_KERNELS_CUSTOM_RAW_H
#define MF_KERNELS_CUSTOM_RAW_H

enum mf_type_kind { MF_INTEGRAL, MF_FLOATING, MF_AGGREGATE };

// For a pointer, the kind and the size are those of what it points at.
struct mf_type {
  mf_type_kind kind;
  unsigned long bytes;
  bool is_pointer;
};

// clang-format off
template <typename T> struct mf_describe {
  static constexpr mf_type type() { return {__is_class(T) || __is_union(T) ? MF_AGGREGATE : MF_INTEGRAL, sizeof(T), false}; }
};
template <> struct mf_describe<float> { static constexpr mf_type type() { return {MF_FLOATING, 4, false}; } };
template <> struct mf_describe<double> { static constexpr mf_type type() { return {MF_FLOATING, 8, false}; } };
template <> struct mf_describe<void> { static constexpr mf_type type() { return {MF_AGGREGATE, 0, false}; } };
template <typename T> struct mf_describe<const T> : mf_describe<T> {};
template <typename T> struct mf_describe<volatile T> : mf_describe<T> {};
template <typename T> struct mf_describe<const volatile T> : mf_describe<T> {};
template <typename T, unsigned long N> struct mf_describe<T[N]> : mf_describe<T> {};
template <typename T, unsigned long N> struct mf_describe<const T[N]> : mf_describe<T> {};
template <typename T> struct mf_describe<T *__restrict__> : mf_describe<T *> {};
template <typename T> struct mf_describe<T *> {
  static constexpr mf_type type() {
    mf_type target = mf_describe<T>::type();
    return target.is_pointer ? mf_type{MF_INTEGRAL, sizeof(T *), true} : mf_type{target.kind, target.bytes, true};
  }
};
// clang-format on

template <typename Function> struct mf_real_signature;
template <typename... Types> struct mf_real_signature<void (*)(Types...)> {
  static constexpr int count = sizeof...(Types);

  // A pointer to void or to a struct, such as float4, may stand for any. So may a struct of the same size.
  static constexpr bool takes(int position, mf_type declared) {
    mf_type types[] = {mf_describe<Types>::type()..., {}};
    mf_type real = types[position < count ? position : count];
    if (real.is_pointer != declared.is_pointer) return false;
    if (real.kind == MF_AGGREGATE) return real.is_pointer || real.bytes == declared.bytes;
    return real.kind == declared.kind && real.bytes == declared.bytes;
  }
};

#endif

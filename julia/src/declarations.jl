# Generated from moonfuse.h by gen/declarations.jl. Do not edit.
abstract type mf_context end
abstract type mf_tensor end
abstract type mf_generator end
abstract type mf_file end
abstract type mf_profile end
const MF_MAX_RANK = Cint(8)
const MF_ALL_AXES = Cint(-1)
const MF_MAX_FIELDS = Cint(6)
mf_version() =
    @ccall library.mf_version()::Cstring
const mf_code = Cint
const MF_OK = Cint(0)
const MF_INVALID_DIMENSION = Cint(1)
const MF_EMPTY_REDUCTION = Cint(2)
const MF_AXIS_OUT_OF_RANGE = Cint(3)
const MF_INVALID_PERMUTATION = Cint(4)
const MF_RESHAPE_MISMATCH = Cint(5)
const MF_MULTIPLE_INFERRED_DIMS = Cint(6)
const MF_SQUEEZE_NOT_ONE = Cint(7)
const MF_BROADCAST_MISMATCH = Cint(8)
const MF_RANK_MISMATCH = Cint(9)
const MF_SHAPE_MISMATCH = Cint(10)
const MF_MATMUL_SHAPE_MISMATCH = Cint(11)
const MF_CHANNEL_MISMATCH = Cint(12)
const MF_KERNEL_LARGER_THAN_INPUT = Cint(13)
const MF_NOT_DIVISIBLE = Cint(14)
const MF_INDEX_OUT_OF_BOUNDS = Cint(15)
const MF_INVALID_ARGUMENT = Cint(16)
const MF_INVALID_VARIANCE = Cint(17)
const MF_CONFLICTING_OPTIONS = Cint(18)
const MF_INTEGER_CONVERSION = Cint(19)
const MF_TYPE_MISMATCH = Cint(20)
const MF_FLOAT_REQUIRED = Cint(21)
const MF_UNSUPPORTED = Cint(22)
const MF_LIMIT_EXCEEDED = Cint(23)
const MF_EMPTY_ALLOCATION = Cint(24)
const MF_ALLOCATION_OVERFLOW = Cint(25)
const MF_OUT_OF_MEMORY = Cint(26)
const MF_LENGTH_MISMATCH = Cint(27)
const MF_INVALID_RANGE = Cint(28)
const MF_BUFFER_TOO_SMALL = Cint(29)
const MF_WORKSPACE_REQUIRED = Cint(30)
const MF_USE_AFTER_FREE = Cint(31)
const MF_INVALID_LAUNCH = Cint(32)
const MF_LAUNCH_FAILED = Cint(33)
const MF_CODEGEN_FAILED = Cint(34)
const MF_COMPILE_FAILED = Cint(35)
const MF_VARIABLE_OUT_OF_RANGE = Cint(36)
const MF_SYMBOLIC_SHAPE = Cint(37)
const MF_SYMBOLIC_SHAPE_UNSUPPORTED = Cint(38)
const MF_NO_BUFFER = Cint(39)
const MF_OUTPUT_COUNT_MISMATCH = Cint(40)
const MF_CUDA_ERROR = Cint(41)
const MF_BLAS_ERROR = Cint(42)
const MF_FFT_ERROR = Cint(43)
const MF_DNN_ERROR = Cint(44)
const MF_DEVICE_UNAVAILABLE = Cint(45)
const MF_DEVICE_MISMATCH = Cint(46)
const MF_DEVICE_LOST = Cint(47)
const MF_THREAD_POOL_FAILED = Cint(48)
const MF_IO_ERROR = Cint(49)
const MF_FORMAT_ERROR = Cint(50)
const MF_INTERRUPTED = Cint(51)
const MF_INTERNAL = Cint(52)
const MF_CODE_COUNT = Cint(53)
const mf_field_kind = Cint
const MF_FIELD_INTEGER = Cint(0)
const MF_FIELD_INDEX = Cint(1)
const MF_FIELD_NUMBER = Cint(2)
const MF_FIELD_STRING = Cint(3)
const MF_FIELD_SHAPE = Cint(4)
struct mf_field
    name::Cstring
    kind::mf_field_kind
    integer::Int64
    number::Cdouble
    shape::NTuple{Int(MF_MAX_RANK),Int64}
end
struct mf_error
    code::mf_code
    field_count::Cint
    op::NTuple{32,Cchar}
    message::NTuple{512,Cchar}
    fields::NTuple{Int(MF_MAX_FIELDS),mf_field}
    strings::NTuple{2048,Cchar}
end
mf_code_name(code) =
    @ccall library.mf_code_name(code::mf_code)::Cstring
mf_code_description(code) =
    @ccall library.mf_code_description(code::mf_code)::Cstring
mf_code_fields(code) =
    @ccall library.mf_code_fields(code::mf_code)::Cstring
mf_error_field(error, name) =
    @ccall gc_safe=true library.mf_error_field(error::Ptr{mf_error}, name::Cstring)::Ptr{mf_field}
const mf_dtype = Cint
const MF_DEFAULT_DTYPE = Cint(-1)
const MF_BOOL = Cint(0)
const MF_U8 = Cint(1)
const MF_U16 = Cint(2)
const MF_U32 = Cint(3)
const MF_U64 = Cint(4)
const MF_I8 = Cint(5)
const MF_I16 = Cint(6)
const MF_I32 = Cint(7)
const MF_I64 = Cint(8)
const MF_F16 = Cint(9)
const MF_BF16 = Cint(10)
const MF_F32 = Cint(11)
const MF_F64 = Cint(12)
const MF_C64 = Cint(13)
const MF_C128 = Cint(14)
const MF_DTYPE_COUNT = Cint(15)
mf_dtype_name(dtype) =
    @ccall library.mf_dtype_name(dtype::mf_dtype)::Cstring
mf_dtype_size(dtype) =
    @ccall library.mf_dtype_size(dtype::mf_dtype)::Csize_t
struct mf_stats
    kernels::Int64
    compiles::Int64
    launches::Int64
    allocations::Int64
    bytes_in_use::Int64
    bytes_cached::Int64
    peak_bytes::Int64
    graph_bytes::Int64
    graph_launches::Int64
end
mf_cuda_device_count() =
    @ccall library.mf_cuda_device_count()::Cint
mf_locate_compiler(path, bytes, error) =
    @ccall gc_safe=true library.mf_locate_compiler(path::Ptr{Cchar}, bytes::Csize_t, error::Ptr{mf_error})::Bool
mf_locate_cache(path, bytes, error) =
    @ccall gc_safe=true library.mf_locate_cache(path::Ptr{Cchar}, bytes::Csize_t, error::Ptr{mf_error})::Bool
mf_context_create(device, error) =
    @ccall gc_safe=true library.mf_context_create(device::Cstring, error::Ptr{mf_error})::Ptr{mf_context}
mf_context_create_on_stream(device, cuda_stream, error) =
    @ccall gc_safe=true library.mf_context_create_on_stream(device::Cstring, cuda_stream::Ptr{Cvoid}, error::Ptr{mf_error})::Ptr{mf_context}
mf_context_cuda_stream(context) =
    @ccall library.mf_context_cuda_stream(context::Ptr{mf_context})::Ptr{Cvoid}
mf_context_release(context) =
    @ccall library.mf_context_release(context::Ptr{mf_context})::Cvoid
mf_context_close(context) =
    @ccall library.mf_context_close(context::Ptr{mf_context})::Cvoid
mf_context_is_closed(context) =
    @ccall library.mf_context_is_closed(context::Ptr{mf_context})::Bool
mf_context_references(context) =
    @ccall library.mf_context_references(context::Ptr{mf_context})::Int64
mf_context_device(context) =
    @ccall library.mf_context_device(context::Ptr{mf_context})::Cstring
mf_context_description(context) =
    @ccall library.mf_context_description(context::Ptr{mf_context})::Cstring
mf_context_stats(context) =
    @ccall library.mf_context_stats(context::Ptr{mf_context})::Ptr{mf_stats}
mf_context_threads(context) =
    @ccall library.mf_context_threads(context::Ptr{mf_context})::Cint
mf_context_cache_limit(context) =
    @ccall library.mf_context_cache_limit(context::Ptr{mf_context})::Int64
mf_context_set_origin(context, origin, error) =
    @ccall gc_safe=true library.mf_context_set_origin(context::Ptr{mf_context}, origin::Cint, error::Ptr{mf_error})::Bool
mf_context_set_threads(context, threads, error) =
    @ccall gc_safe=true library.mf_context_set_threads(context::Ptr{mf_context}, threads::Int64, error::Ptr{mf_error})::Bool
mf_context_set_memory_limit(context, bytes, error) =
    @ccall gc_safe=true library.mf_context_set_memory_limit(context::Ptr{mf_context}, bytes::Int64, error::Ptr{mf_error})::Bool
mf_context_set_cache_dir(context, path, error) =
    @ccall gc_safe=true library.mf_context_set_cache_dir(context::Ptr{mf_context}, path::Cstring, error::Ptr{mf_error})::Bool
mf_context_set_cache_limit(context, bytes, error) =
    @ccall gc_safe=true library.mf_context_set_cache_limit(context::Ptr{mf_context}, bytes::Int64, error::Ptr{mf_error})::Bool
mf_context_set_jit(context, mode, error) =
    @ccall gc_safe=true library.mf_context_set_jit(context::Ptr{mf_context}, mode::Cstring, error::Ptr{mf_error})::Bool
mf_context_set_tf32(context, allowed, error) =
    @ccall gc_safe=true library.mf_context_set_tf32(context::Ptr{mf_context}, allowed::Bool, error::Ptr{mf_error})::Bool
mf_sync(context, error) =
    @ccall gc_safe=true library.mf_sync(context::Ptr{mf_context}, error::Ptr{mf_error})::Bool
mf_reclaim(context, error) =
    @ccall gc_safe=true library.mf_reclaim(context::Ptr{mf_context}, error::Ptr{mf_error})::Bool
mf_clock() =
    @ccall library.mf_clock()::Cdouble
abstract type mf_monitor end
const mf_log_level = Cint
const MF_LOG_DEBUG = Cint(0)
const MF_LOG_INFO = Cint(1)
const MF_LOG_WARNING = Cint(2)
abstract type mf_log_function end
mf_monitor_create(error) =
    @ccall gc_safe=true library.mf_monitor_create(error::Ptr{mf_error})::Ptr{mf_monitor}
mf_monitor_retain(monitor) =
    @ccall library.mf_monitor_retain(monitor::Ptr{mf_monitor})::Ptr{mf_monitor}
mf_monitor_release(monitor) =
    @ccall library.mf_monitor_release(monitor::Ptr{mf_monitor})::Cvoid
mf_context_set_monitor(context, monitor) =
    @ccall library.mf_context_set_monitor(context::Ptr{mf_context}, monitor::Ptr{mf_monitor})::Cvoid
mf_monitor_interrupt(monitor) =
    @ccall library.mf_monitor_interrupt(monitor::Ptr{mf_monitor})::Cvoid
mf_monitor_clear_interrupt(monitor) =
    @ccall library.mf_monitor_clear_interrupt(monitor::Ptr{mf_monitor})::Bool
mf_monitor_set_log(monitor, least, log, user) =
    @ccall library.mf_monitor_set_log(monitor::Ptr{mf_monitor}, least::mf_log_level, log::Ptr{mf_log_function}, user::Ptr{Cvoid})::Cvoid
struct mf_profile_row
    name::Cstring
    calls::Int64
    seconds::Cdouble
    bytes_read::Int64
    bytes_written::Int64
end
mf_profile_start(context, error) =
    @ccall gc_safe=true library.mf_profile_start(context::Ptr{mf_context}, error::Ptr{mf_error})::Ptr{mf_profile}
mf_profile_stop(profile, error) =
    @ccall gc_safe=true library.mf_profile_stop(profile::Ptr{mf_profile}, error::Ptr{mf_error})::Bool
mf_profile_row_at(profile, index) =
    @ccall library.mf_profile_row_at(profile::Ptr{mf_profile}, index::Int64)::Ptr{mf_profile_row}
mf_profile_release(profile) =
    @ccall library.mf_profile_release(profile::Ptr{mf_profile})::Cvoid
mf_from_host(context, data, dtype, shape, ndim, error) =
    @ccall gc_safe=true library.mf_from_host(context::Ptr{mf_context}, data::Ptr{Cvoid}, dtype::mf_dtype, shape::Ptr{Int64}, ndim::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_literal(context, data, storage, shape, ndim, error) =
    @ccall gc_safe=true library.mf_literal(context::Ptr{mf_context}, data::Ptr{Cvoid}, storage::mf_dtype, shape::Ptr{Int64}, ndim::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_number(context, value, error) =
    @ccall gc_safe=true library.mf_number(context::Ptr{mf_context}, value::Cdouble, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_convert(context, source, dtype, error) =
    @ccall gc_safe=true library.mf_convert(context::Ptr{mf_context}, source::Ptr{mf_tensor}, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_full(context, shape, ndim, value, dtype, error) =
    @ccall gc_safe=true library.mf_full(context::Ptr{mf_context}, shape::Ptr{Int64}, ndim::Cint, value::Ptr{mf_tensor}, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_eye(context, n, dtype, error) =
    @ccall gc_safe=true library.mf_eye(context::Ptr{mf_context}, n::Int64, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_range(context, from, to, step, dtype, error) =
    @ccall gc_safe=true library.mf_range(context::Ptr{mf_context}, from::Cdouble, to::Cdouble, step::Cdouble, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_range_integers(context, from, to, step, dtype, error) =
    @ccall gc_safe=true library.mf_range_integers(context::Ptr{mf_context}, from::Int64, to::Int64, step::Int64, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_linspace(context, from, to, n, dtype, error) =
    @ccall gc_safe=true library.mf_linspace(context::Ptr{mf_context}, from::Cdouble, to::Cdouble, n::Int64, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_meshgrid(vectors, count, grids, error) =
    @ccall gc_safe=true library.mf_meshgrid(vectors::Ptr{Ptr{mf_tensor}}, count::Cint, grids::Ptr{Ptr{mf_tensor}}, error::Ptr{mf_error})::Bool
mf_generator_create(seed, error) =
    @ccall gc_safe=true library.mf_generator_create(seed::UInt64, error::Ptr{mf_error})::Ptr{mf_generator}
mf_generator_release(generator) =
    @ccall library.mf_generator_release(generator::Ptr{mf_generator})::Cvoid
mf_generator_seed(generator, seed) =
    @ccall library.mf_generator_seed(generator::Ptr{mf_generator}, seed::UInt64)::Cvoid
mf_random_uniform(context, generator, shape, ndim, low, high, dtype, error) =
    @ccall gc_safe=true library.mf_random_uniform(context::Ptr{mf_context}, generator::Ptr{mf_generator}, shape::Ptr{Int64}, ndim::Cint, low::Cdouble, high::Cdouble, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_random_normal(context, generator, shape, ndim, mean, std, dtype, error) =
    @ccall gc_safe=true library.mf_random_normal(context::Ptr{mf_context}, generator::Ptr{mf_generator}, shape::Ptr{Int64}, ndim::Cint, mean::Cdouble, std::Cdouble, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_random_integers(context, generator, shape, ndim, low, high, dtype, error) =
    @ccall gc_safe=true library.mf_random_integers(context::Ptr{mf_context}, generator::Ptr{mf_generator}, shape::Ptr{Int64}, ndim::Cint, low::Int64, high::Int64, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_random_permutation(context, generator, n, dtype, error) =
    @ccall gc_safe=true library.mf_random_permutation(context::Ptr{mf_context}, generator::Ptr{mf_generator}, n::Int64, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_random_categorical(generator, logits, dtype, error) =
    @ccall gc_safe=true library.mf_random_categorical(generator::Ptr{mf_generator}, logits::Ptr{mf_tensor}, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_generator_state(context, generator, error) =
    @ccall gc_safe=true library.mf_generator_state(context::Ptr{mf_context}, generator::Ptr{mf_generator}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_generator_set_state(generator, state, error) =
    @ccall gc_safe=true library.mf_generator_set_state(generator::Ptr{mf_generator}, state::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_tensor_release(x) =
    @ccall library.mf_tensor_release(x::Ptr{mf_tensor})::Cvoid
mf_tensor_ndim(x) =
    @ccall library.mf_tensor_ndim(x::Ptr{mf_tensor})::Cint
mf_tensor_shape(x) =
    @ccall library.mf_tensor_shape(x::Ptr{mf_tensor})::Ptr{Int64}
mf_tensor_numel(x) =
    @ccall library.mf_tensor_numel(x::Ptr{mf_tensor})::Int64
mf_tensor_dtype(x) =
    @ccall library.mf_tensor_dtype(x::Ptr{mf_tensor})::mf_dtype
mf_tensor_context(x) =
    @ccall library.mf_tensor_context(x::Ptr{mf_tensor})::Ptr{mf_context}
mf_size(x, axis, error) =
    @ccall gc_safe=true library.mf_size(x::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Int64
mf_copy(x, error) =
    @ccall gc_safe=true library.mf_copy(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_astype(x, dtype, error) =
    @ccall gc_safe=true library.mf_astype(x::Ptr{mf_tensor}, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_astype_exact(x, dtype, error) =
    @ccall gc_safe=true library.mf_astype_exact(x::Ptr{mf_tensor}, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_eval(tensors, count, error) =
    @ccall gc_safe=true library.mf_eval(tensors::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Bool
mf_read(x, data, bytes, dtype, error) =
    @ccall gc_safe=true library.mf_read(x::Ptr{mf_tensor}, data::Ptr{Cvoid}, bytes::Csize_t, dtype::mf_dtype, error::Ptr{mf_error})::Bool
mf_read_element(x, indices, ndim, data, bytes, dtype, error) =
    @ccall gc_safe=true library.mf_read_element(x::Ptr{mf_tensor}, indices::Ptr{Int64}, ndim::Cint, data::Ptr{Cvoid}, bytes::Csize_t, dtype::mf_dtype, error::Ptr{mf_error})::Bool
mf_explain(tensors, count, target, error) =
    @ccall gc_safe=true library.mf_explain(tensors::Ptr{Ptr{mf_tensor}}, count::Int64, target::Cstring, error::Ptr{mf_error})::Ptr{Cchar}
mf_string_release(string) =
    @ccall library.mf_string_release(string::Ptr{Cchar})::Cvoid
const mf_unary_op = Cint
const MF_NEG = Cint(0)
const MF_ABS = Cint(1)
const MF_SIGN = Cint(2)
const MF_SQUARE = Cint(3)
const MF_SQRT = Cint(4)
const MF_RSQRT = Cint(5)
const MF_EXP = Cint(6)
const MF_EXP2 = Cint(7)
const MF_EXPM1 = Cint(8)
const MF_LOG = Cint(9)
const MF_LOG2 = Cint(10)
const MF_LOG10 = Cint(11)
const MF_LOG1P = Cint(12)
const MF_SIN = Cint(13)
const MF_COS = Cint(14)
const MF_TAN = Cint(15)
const MF_ASIN = Cint(16)
const MF_ACOS = Cint(17)
const MF_ATAN = Cint(18)
const MF_SINH = Cint(19)
const MF_COSH = Cint(20)
const MF_TANH = Cint(21)
const MF_ERF = Cint(22)
const MF_FLOOR = Cint(23)
const MF_CEIL = Cint(24)
const MF_ROUND = Cint(25)
const MF_TRUNC = Cint(26)
const MF_ISNAN = Cint(27)
const MF_ISINF = Cint(28)
const MF_ISFINITE = Cint(29)
const MF_LOGICAL_NOT = Cint(30)
const MF_BIT_NOT = Cint(31)
const MF_REAL = Cint(32)
const MF_IMAG = Cint(33)
const MF_CONJ = Cint(34)
const MF_ANGLE = Cint(35)
const MF_UNARY_COUNT = Cint(36)
const mf_binary_op = Cint
const MF_ADD = Cint(0)
const MF_SUB = Cint(1)
const MF_MUL = Cint(2)
const MF_DIV = Cint(3)
const MF_FLOOR_DIV = Cint(4)
const MF_MOD = Cint(5)
const MF_POW = Cint(6)
const MF_ATAN2 = Cint(7)
const MF_MINIMUM = Cint(8)
const MF_MAXIMUM = Cint(9)
const MF_EQ = Cint(10)
const MF_NE = Cint(11)
const MF_LT = Cint(12)
const MF_LE = Cint(13)
const MF_GT = Cint(14)
const MF_GE = Cint(15)
const MF_LOGICAL_AND = Cint(16)
const MF_LOGICAL_OR = Cint(17)
const MF_LOGICAL_XOR = Cint(18)
const MF_BIT_AND = Cint(19)
const MF_BIT_OR = Cint(20)
const MF_BIT_XOR = Cint(21)
const MF_SHIFT_LEFT = Cint(22)
const MF_SHIFT_RIGHT = Cint(23)
const MF_COMPLEX = Cint(24)
const MF_BINARY_COUNT = Cint(25)
const mf_reduction = Cint
const MF_SUM = Cint(0)
const MF_PROD = Cint(1)
const MF_MEAN = Cint(2)
const MF_VAR = Cint(3)
const MF_STD = Cint(4)
const MF_MIN = Cint(5)
const MF_MAX = Cint(6)
const MF_ANY = Cint(7)
const MF_ALL = Cint(8)
const MF_NORM = Cint(9)
const MF_ARGMIN = Cint(10)
const MF_ARGMAX = Cint(11)
const MF_REDUCTION_COUNT = Cint(12)
mf_unary_name(op) =
    @ccall library.mf_unary_name(op::mf_unary_op)::Cstring
mf_binary_name(op) =
    @ccall library.mf_binary_name(op::mf_binary_op)::Cstring
mf_reduction_name(op) =
    @ccall library.mf_reduction_name(op::mf_reduction)::Cstring
mf_unary(op, x, error) =
    @ccall gc_safe=true library.mf_unary(op::mf_unary_op, x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_binary(op, a, b, error) =
    @ccall gc_safe=true library.mf_binary(op::mf_binary_op, a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_clip(x, low, high, error) =
    @ccall gc_safe=true library.mf_clip(x::Ptr{mf_tensor}, low::Ptr{mf_tensor}, high::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_where(condition, a, b, error) =
    @ccall gc_safe=true library.mf_where(condition::Ptr{mf_tensor}, a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_allclose(a, b, rtol, atol, close, error) =
    @ccall gc_safe=true library.mf_allclose(a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, rtol::Cdouble, atol::Cdouble, close::Ptr{Bool}, error::Ptr{mf_error})::Bool
struct mf_reduce_options
    keepdim::Bool
    promote::Bool
    dtype::mf_dtype
    ddof::Cdouble
    p::Cdouble
end
mf_reduce(op, x, axes, count, options, error) =
    @ccall gc_safe=true library.mf_reduce(op::mf_reduction, x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, options::Ptr{mf_reduce_options}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_cumsum(x, axis, error) =
    @ccall gc_safe=true library.mf_cumsum(x::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_cumprod(x, axis, error) =
    @ccall gc_safe=true library.mf_cumprod(x::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_sort(x, axis, descending, error) =
    @ccall gc_safe=true library.mf_sort(x::Ptr{mf_tensor}, axis::Int64, descending::Bool, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_argsort(x, axis, descending, error) =
    @ccall gc_safe=true library.mf_argsort(x::Ptr{mf_tensor}, axis::Int64, descending::Bool, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_topk(x, k, axis, largest, values, indices, error) =
    @ccall gc_safe=true library.mf_topk(x::Ptr{mf_tensor}, k::Int64, axis::Int64, largest::Bool, values::Ptr{Ptr{mf_tensor}}, indices::Ptr{Ptr{mf_tensor}}, error::Ptr{mf_error})::Bool
const mf_pad_mode = Cint
const MF_PAD_CONSTANT = Cint(0)
const MF_PAD_EDGE = Cint(1)
const MF_PAD_REFLECT = Cint(2)
const MF_PAD_WRAP = Cint(3)
mf_reshape(x, shape, ndim, error) =
    @ccall gc_safe=true library.mf_reshape(x::Ptr{mf_tensor}, shape::Ptr{Int64}, ndim::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_flatten(x, error) =
    @ccall gc_safe=true library.mf_flatten(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_permute(x, axes, count, error) =
    @ccall gc_safe=true library.mf_permute(x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_transpose(x, a, b, error) =
    @ccall gc_safe=true library.mf_transpose(x::Ptr{mf_tensor}, a::Int64, b::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_t(x, error) =
    @ccall gc_safe=true library.mf_t(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_expand(x, shape, ndim, error) =
    @ccall gc_safe=true library.mf_expand(x::Ptr{mf_tensor}, shape::Ptr{Int64}, ndim::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_squeeze(x, axes, count, error) =
    @ccall gc_safe=true library.mf_squeeze(x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_unsqueeze(x, axis, error) =
    @ccall gc_safe=true library.mf_unsqueeze(x::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_flip(x, axes, count, error) =
    @ccall gc_safe=true library.mf_flip(x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_roll(x, shifts, axes, count, error) =
    @ccall gc_safe=true library.mf_roll(x::Ptr{mf_tensor}, shifts::Ptr{Int64}, axes::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_tile(x, counts, count, error) =
    @ccall gc_safe=true library.mf_tile(x::Ptr{mf_tensor}, counts::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_pad(x, widths, pairs, mode, value, error) =
    @ccall gc_safe=true library.mf_pad(x::Ptr{mf_tensor}, widths::Ptr{Int64}, pairs::Cint, mode::mf_pad_mode, value::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_concat(parts, count, axis, error) =
    @ccall gc_safe=true library.mf_concat(parts::Ptr{Ptr{mf_tensor}}, count::Int64, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_stack(parts, count, axis, error) =
    @ccall gc_safe=true library.mf_stack(parts::Ptr{Ptr{mf_tensor}}, count::Int64, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_list(items, count, error) =
    @ccall gc_safe=true library.mf_list(items::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_split(x, count, axis, parts, error) =
    @ccall gc_safe=true library.mf_split(x::Ptr{mf_tensor}, count::Int64, axis::Int64, parts::Ptr{Ptr{mf_tensor}}, error::Ptr{mf_error})::Bool
mf_tril(x, k, error) =
    @ccall gc_safe=true library.mf_tril(x::Ptr{mf_tensor}, k::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_triu(x, k, error) =
    @ccall gc_safe=true library.mf_triu(x::Ptr{mf_tensor}, k::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
const mf_selector_kind = Cint
const MF_SELECT_POINT = Cint(0)
const MF_SELECT_RANGE = Cint(1)
const MF_SELECT_REST = Cint(2)
const MF_SELECT_ALL = Cint(3)
struct mf_selector
    kind::mf_selector_kind
    from::Int64
    to::Int64
    step::Int64
end
mf_index(x, selectors, count, error) =
    @ccall gc_safe=true library.mf_index(x::Ptr{mf_tensor}, selectors::Ptr{mf_selector}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_slice(x, axis, selector, error) =
    @ccall gc_safe=true library.mf_slice(x::Ptr{mf_tensor}, axis::Int64, selector::Ptr{mf_selector}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_take(x, indices, axis, error) =
    @ccall gc_safe=true library.mf_take(x::Ptr{mf_tensor}, indices::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_gather(x, indices, axis, error) =
    @ccall gc_safe=true library.mf_gather(x::Ptr{mf_tensor}, indices::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_scatter(x, indices, values, axis, error) =
    @ccall gc_safe=true library.mf_scatter(x::Ptr{mf_tensor}, indices::Ptr{mf_tensor}, values::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_scatter_add(x, indices, values, axis, error) =
    @ccall gc_safe=true library.mf_scatter_add(x::Ptr{mf_tensor}, indices::Ptr{mf_tensor}, values::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_index_by(x, key, error) =
    @ccall gc_safe=true library.mf_index_by(x::Ptr{mf_tensor}, key::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_nonzero(x, error) =
    @ccall gc_safe=true library.mf_nonzero(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_assign(x, value, error) =
    @ccall gc_safe=true library.mf_assign(x::Ptr{mf_tensor}, value::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_fill(x, value, error) =
    @ccall gc_safe=true library.mf_fill(x::Ptr{mf_tensor}, value::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_update(op, x, value, error) =
    @ccall gc_safe=true library.mf_update(op::mf_binary_op, x::Ptr{mf_tensor}, value::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_assign_index(x, selectors, count, value, error) =
    @ccall gc_safe=true library.mf_assign_index(x::Ptr{mf_tensor}, selectors::Ptr{mf_selector}, count::Cint, value::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_assign_by(x, key, value, error) =
    @ccall gc_safe=true library.mf_assign_by(x::Ptr{mf_tensor}, key::Ptr{mf_tensor}, value::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_matmul(a, b, error) =
    @ccall gc_safe=true library.mf_matmul(a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_dot(a, b, error) =
    @ccall gc_safe=true library.mf_dot(a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_outer(a, b, error) =
    @ccall gc_safe=true library.mf_outer(a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_einsum(spec, operands, count, error) =
    @ccall gc_safe=true library.mf_einsum(spec::Cstring, operands::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
const mf_fft_kind = Cint
const MF_FFT = Cint(0)
const MF_IFFT = Cint(1)
const MF_RFFT = Cint(2)
const MF_IRFFT = Cint(3)
const mf_fft_norm = Cint
const MF_NORM_BACKWARD = Cint(0)
const MF_NORM_ORTHO = Cint(1)
const MF_NORM_FORWARD = Cint(2)
mf_fft(kind, x, sizes, axes, count, norm, error) =
    @ccall gc_safe=true library.mf_fft(kind::mf_fft_kind, x::Ptr{mf_tensor}, sizes::Ptr{Int64}, axes::Ptr{Int64}, count::Cint, norm::mf_fft_norm, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_fftfreq(context, n, spacing, dtype, error) =
    @ccall gc_safe=true library.mf_fftfreq(context::Ptr{mf_context}, n::Int64, spacing::Cdouble, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_rfftfreq(context, n, spacing, dtype, error) =
    @ccall gc_safe=true library.mf_rfftfreq(context::Ptr{mf_context}, n::Int64, spacing::Cdouble, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_fftshift(x, axes, count, error) =
    @ccall gc_safe=true library.mf_fftshift(x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_ifftshift(x, axes, count, error) =
    @ccall gc_safe=true library.mf_ifftshift(x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
struct mf_window_options
    stride::NTuple{2,Int64}
    dilation::NTuple{2,Int64}
    padding::NTuple{4,Int64}
    same::Bool
end
mf_conv2d(x, w, bias, options, groups, error) =
    @ccall gc_safe=true library.mf_conv2d(x::Ptr{mf_tensor}, w::Ptr{mf_tensor}, bias::Ptr{mf_tensor}, options::Ptr{mf_window_options}, groups::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_depthwise_conv2d(x, w, bias, options, error) =
    @ccall gc_safe=true library.mf_depthwise_conv2d(x::Ptr{mf_tensor}, w::Ptr{mf_tensor}, bias::Ptr{mf_tensor}, options::Ptr{mf_window_options}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_separable_conv2d(x, depthwise, pointwise, depthwise_bias, bias, options, error) =
    @ccall gc_safe=true library.mf_separable_conv2d(x::Ptr{mf_tensor}, depthwise::Ptr{mf_tensor}, pointwise::Ptr{mf_tensor}, depthwise_bias::Ptr{mf_tensor}, bias::Ptr{mf_tensor}, options::Ptr{mf_window_options}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_deformable_conv2d(x, w, offsets, mask, bias, options, error) =
    @ccall gc_safe=true library.mf_deformable_conv2d(x::Ptr{mf_tensor}, w::Ptr{mf_tensor}, offsets::Ptr{mf_tensor}, mask::Ptr{mf_tensor}, bias::Ptr{mf_tensor}, options::Ptr{mf_window_options}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_max_pool2d(x, kernel, options, error) =
    @ccall gc_safe=true library.mf_max_pool2d(x::Ptr{mf_tensor}, kernel::Ptr{Int64}, options::Ptr{mf_window_options}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_avg_pool2d(x, kernel, options, count_padding, error) =
    @ccall gc_safe=true library.mf_avg_pool2d(x::Ptr{mf_tensor}, kernel::Ptr{Int64}, options::Ptr{mf_window_options}, count_padding::Bool, error::Ptr{mf_error})::Ptr{mf_tensor}
abstract type mf_buffer end
abstract type mf_stream end
abstract type mf_event end
mf_buffer_create(context, length, dtype, pinned, error) =
    @ccall gc_safe=true library.mf_buffer_create(context::Ptr{mf_context}, length::Int64, dtype::mf_dtype, pinned::Bool, error::Ptr{mf_error})::Ptr{mf_buffer}
mf_buffer_release(buffer) =
    @ccall library.mf_buffer_release(buffer::Ptr{mf_buffer})::Cvoid
mf_buffer_length(buffer) =
    @ccall library.mf_buffer_length(buffer::Ptr{mf_buffer})::Int64
mf_buffer_bytes(buffer) =
    @ccall library.mf_buffer_bytes(buffer::Ptr{mf_buffer})::Csize_t
mf_buffer_dtype(buffer) =
    @ccall library.mf_buffer_dtype(buffer::Ptr{mf_buffer})::mf_dtype
mf_buffer_is_pinned(buffer) =
    @ccall library.mf_buffer_is_pinned(buffer::Ptr{mf_buffer})::Bool
mf_buffer_context(buffer) =
    @ccall library.mf_buffer_context(buffer::Ptr{mf_buffer})::Ptr{mf_context}
mf_buffer_data(buffer) =
    @ccall library.mf_buffer_data(buffer::Ptr{mf_buffer})::Ptr{Cvoid}
mf_buffer_write(buffer, data, length, stream, error) =
    @ccall gc_safe=true library.mf_buffer_write(buffer::Ptr{mf_buffer}, data::Ptr{Cvoid}, length::Int64, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
mf_buffer_write_tensor(buffer, source, stream, error) =
    @ccall gc_safe=true library.mf_buffer_write_tensor(buffer::Ptr{mf_buffer}, source::Ptr{mf_tensor}, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
mf_buffer_write_buffer(buffer, source, stream, error) =
    @ccall gc_safe=true library.mf_buffer_write_buffer(buffer::Ptr{mf_buffer}, source::Ptr{mf_buffer}, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
mf_copy_range(target, at, source, from, count, stream, error) =
    @ccall gc_safe=true library.mf_copy_range(target::Ptr{mf_buffer}, at::Int64, source::Ptr{mf_buffer}, from::Int64, count::Int64, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
mf_buffer_read(buffer, data, bytes, dtype, error) =
    @ccall gc_safe=true library.mf_buffer_read(buffer::Ptr{mf_buffer}, data::Ptr{Cvoid}, bytes::Csize_t, dtype::mf_dtype, error::Ptr{mf_error})::Bool
mf_buffer_tensor(buffer, shape, ndim, error) =
    @ccall gc_safe=true library.mf_buffer_tensor(buffer::Ptr{mf_buffer}, shape::Ptr{Int64}, ndim::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_stream_create(context, error) =
    @ccall gc_safe=true library.mf_stream_create(context::Ptr{mf_context}, error::Ptr{mf_error})::Ptr{mf_stream}
mf_stream_release(stream) =
    @ccall library.mf_stream_release(stream::Ptr{mf_stream})::Cvoid
mf_stream_context(stream) =
    @ccall library.mf_stream_context(stream::Ptr{mf_stream})::Ptr{mf_context}
mf_stream_sync(stream, error) =
    @ccall gc_safe=true library.mf_stream_sync(stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
mf_stream_record(stream, error) =
    @ccall gc_safe=true library.mf_stream_record(stream::Ptr{mf_stream}, error::Ptr{mf_error})::Ptr{mf_event}
mf_stream_wait(stream, event, error) =
    @ccall gc_safe=true library.mf_stream_wait(stream::Ptr{mf_stream}, event::Ptr{mf_event}, error::Ptr{mf_error})::Bool
mf_event_release(event) =
    @ccall library.mf_event_release(event::Ptr{mf_event})::Cvoid
mf_event_context(event) =
    @ccall library.mf_event_context(event::Ptr{mf_event})::Ptr{mf_context}
mf_event_ready(event, ready, error) =
    @ccall gc_safe=true library.mf_event_ready(event::Ptr{mf_event}, ready::Ptr{Bool}, error::Ptr{mf_error})::Bool
mf_event_wait(event, error) =
    @ccall gc_safe=true library.mf_event_wait(event::Ptr{mf_event}, error::Ptr{mf_error})::Bool
mf_event_elapsed(event, earlier, seconds, error) =
    @ccall gc_safe=true library.mf_event_elapsed(event::Ptr{mf_event}, earlier::Ptr{mf_event}, seconds::Ptr{Cdouble}, error::Ptr{mf_error})::Bool
abstract type mf_matmul_plan end
abstract type mf_fft_plan end
const mf_tf32 = Cint
const MF_TF32_AS_CONTEXT = Cint(0)
const MF_TF32_FORBIDDEN = Cint(1)
const MF_TF32_ALLOWED = Cint(2)
struct mf_matmul_description
    m::Int64
    n::Int64
    k::Int64
    batch::Int64
    dtype::mf_dtype
    transpose_a::Bool
    transpose_b::Bool
    tf32::mf_tf32
end
mf_matmul_plan_create(context, description, error) =
    @ccall gc_safe=true library.mf_matmul_plan_create(context::Ptr{mf_context}, description::Ptr{mf_matmul_description}, error::Ptr{mf_error})::Ptr{mf_matmul_plan}
mf_matmul_plan_release(plan) =
    @ccall library.mf_matmul_plan_release(plan::Ptr{mf_matmul_plan})::Cvoid
mf_matmul_plan_context(plan) =
    @ccall library.mf_matmul_plan_context(plan::Ptr{mf_matmul_plan})::Ptr{mf_context}
mf_matmul_plan_description(plan) =
    @ccall library.mf_matmul_plan_description(plan::Ptr{mf_matmul_plan})::Ptr{mf_matmul_description}
mf_matmul_plan_run(plan, a, b, c, alpha, beta, stream, error) =
    @ccall gc_safe=true library.mf_matmul_plan_run(plan::Ptr{mf_matmul_plan}, a::Ptr{mf_buffer}, b::Ptr{mf_buffer}, c::Ptr{mf_buffer}, alpha::Ptr{Cdouble}, beta::Ptr{Cdouble}, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
abstract type mf_conv2d_plan end
struct mf_conv2d_description
    input_ndim::Cint
    kernel_ndim::Cint
    input::NTuple{Int(MF_MAX_RANK),Int64}
    kernel::NTuple{Int(MF_MAX_RANK),Int64}
    options::mf_window_options
    groups::Int64
    dtype::mf_dtype
end
mf_conv2d_plan_create(context, description, error) =
    @ccall gc_safe=true library.mf_conv2d_plan_create(context::Ptr{mf_context}, description::Ptr{mf_conv2d_description}, error::Ptr{mf_error})::Ptr{mf_conv2d_plan}
mf_conv2d_plan_release(plan) =
    @ccall library.mf_conv2d_plan_release(plan::Ptr{mf_conv2d_plan})::Cvoid
mf_conv2d_plan_context(plan) =
    @ccall library.mf_conv2d_plan_context(plan::Ptr{mf_conv2d_plan})::Ptr{mf_context}
mf_conv2d_plan_output_shape(plan) =
    @ccall library.mf_conv2d_plan_output_shape(plan::Ptr{mf_conv2d_plan})::Ptr{Int64}
mf_conv2d_plan_workspace_bytes(plan) =
    @ccall library.mf_conv2d_plan_workspace_bytes(plan::Ptr{mf_conv2d_plan})::Csize_t
mf_conv2d_plan_run(plan, x, w, y, workspace, stream, error) =
    @ccall gc_safe=true library.mf_conv2d_plan_run(plan::Ptr{mf_conv2d_plan}, x::Ptr{mf_buffer}, w::Ptr{mf_buffer}, y::Ptr{mf_buffer}, workspace::Ptr{mf_buffer}, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
struct mf_fft_description
    kind::mf_fft_kind
    dtype::mf_dtype
    ndim::Cint
    shape::NTuple{Int(MF_MAX_RANK),Int64}
    batch::Int64
end
mf_fft_plan_create(context, description, error) =
    @ccall gc_safe=true library.mf_fft_plan_create(context::Ptr{mf_context}, description::Ptr{mf_fft_description}, error::Ptr{mf_error})::Ptr{mf_fft_plan}
mf_fft_plan_release(plan) =
    @ccall library.mf_fft_plan_release(plan::Ptr{mf_fft_plan})::Cvoid
mf_fft_plan_context(plan) =
    @ccall library.mf_fft_plan_context(plan::Ptr{mf_fft_plan})::Ptr{mf_context}
mf_fft_plan_description(plan) =
    @ccall library.mf_fft_plan_description(plan::Ptr{mf_fft_plan})::Ptr{mf_fft_description}
mf_fft_plan_run(plan, input, output, stream, error) =
    @ccall gc_safe=true library.mf_fft_plan_run(plan::Ptr{mf_fft_plan}, input::Ptr{mf_buffer}, output::Ptr{mf_buffer}, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
abstract type mf_tape end
mf_tape_begin(context, error) =
    @ccall gc_safe=true library.mf_tape_begin(context::Ptr{mf_context}, error::Ptr{mf_error})::Ptr{mf_tape}
mf_tape_watch(tape, x, error) =
    @ccall gc_safe=true library.mf_tape_watch(tape::Ptr{mf_tape}, x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_tape_gradients(tape, value, gradients, count, error) =
    @ccall gc_safe=true library.mf_tape_gradients(tape::Ptr{mf_tape}, value::Ptr{mf_tensor}, gradients::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Bool
mf_tape_end(tape) =
    @ccall library.mf_tape_end(tape::Ptr{mf_tape})::Cvoid
mf_stop_gradient(x, error) =
    @ccall gc_safe=true library.mf_stop_gradient(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
abstract type mf_optimizer end
const mf_optimizer_kind = Cint
const MF_SGD = Cint(0)
const MF_ADAM = Cint(1)
struct mf_optimizer_options
    kind::mf_optimizer_kind
    lr::Cdouble
    weight_decay::Cdouble
    momentum::Cdouble
    nesterov::Bool
    betas::NTuple{2,Cdouble}
    eps::Cdouble
    decoupled_weight_decay::Bool
end
mf_optimizer_create(options, params, count, error) =
    @ccall gc_safe=true library.mf_optimizer_create(options::Ptr{mf_optimizer_options}, params::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Ptr{mf_optimizer}
mf_optimizer_release(optimizer) =
    @ccall library.mf_optimizer_release(optimizer::Ptr{mf_optimizer})::Cvoid
mf_optimizer_step(optimizer, params, gradients, count, lr, error) =
    @ccall gc_safe=true library.mf_optimizer_step(optimizer::Ptr{mf_optimizer}, params::Ptr{Ptr{mf_tensor}}, gradients::Ptr{Ptr{mf_tensor}}, count::Int64, lr::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_optimizer_state_count(optimizer) =
    @ccall library.mf_optimizer_state_count(optimizer::Ptr{mf_optimizer})::Int64
mf_optimizer_state(optimizer, position) =
    @ccall library.mf_optimizer_state(optimizer::Ptr{mf_optimizer}, position::Int64)::Ptr{mf_tensor}
mf_optimizer_load_state(optimizer, state, count, error) =
    @ccall gc_safe=true library.mf_optimizer_load_state(optimizer::Ptr{mf_optimizer}, state::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Bool
abstract type mf_custom_kernel end
struct mf_argument
    tensor::Ptr{mf_tensor}
    buffer::Ptr{mf_buffer}
    number::Cdouble
end
struct mf_geometry
    grid::NTuple{3,Int64}
    block::NTuple{3,Int64}
    shared::Int64
end
mf_custom_kernel_create(name, params, header, body, cuda, error) =
    @ccall gc_safe=true library.mf_custom_kernel_create(name::Cstring, params::Cstring, header::Cstring, body::Cstring, cuda::Cstring, error::Ptr{mf_error})::Ptr{mf_custom_kernel}
mf_custom_kernel_release(kernel) =
    @ccall library.mf_custom_kernel_release(kernel::Ptr{mf_custom_kernel})::Cvoid
mf_custom_kernel_name(kernel) =
    @ccall library.mf_custom_kernel_name(kernel::Ptr{mf_custom_kernel})::Cstring
mf_custom_kernel_param(kernel, position) =
    @ccall library.mf_custom_kernel_param(kernel::Ptr{mf_custom_kernel}, position::Cint)::Cstring
mf_custom_kernel_prepare(context, kernel, error) =
    @ccall gc_safe=true library.mf_custom_kernel_prepare(context::Ptr{mf_context}, kernel::Ptr{mf_custom_kernel}, error::Ptr{mf_error})::Bool
mf_custom_kernel_launch(context, kernel, n, arguments, count, stream, error) =
    @ccall gc_safe=true library.mf_custom_kernel_launch(context::Ptr{mf_context}, kernel::Ptr{mf_custom_kernel}, n::Int64, arguments::Ptr{mf_argument}, count::Cint, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
mf_custom_kernel_launch_grid(context, kernel, geometry, arguments, count, stream, error) =
    @ccall gc_safe=true library.mf_custom_kernel_launch_grid(context::Ptr{mf_context}, kernel::Ptr{mf_custom_kernel}, geometry::Ptr{mf_geometry}, arguments::Ptr{mf_argument}, count::Cint, stream::Ptr{mf_stream}, error::Ptr{mf_error})::Bool
const mf_activation = Cint
const MF_RELU = Cint(0)
const MF_SIGMOID = Cint(1)
const MF_SILU = Cint(2)
const MF_SOFTPLUS = Cint(3)
const MF_GELU = Cint(4)
const MF_GELU_TANH = Cint(5)
const MF_ACTIVATION_COUNT = Cint(6)
mf_activate(op, x, error) =
    @ccall gc_safe=true library.mf_activate(op::mf_activation, x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_leaky_relu(x, slope, error) =
    @ccall gc_safe=true library.mf_leaky_relu(x::Ptr{mf_tensor}, slope::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_dropout(generator, x, p, error) =
    @ccall gc_safe=true library.mf_dropout(generator::Ptr{mf_generator}, x::Ptr{mf_tensor}, p::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_softmax(x, axis, error) =
    @ccall gc_safe=true library.mf_softmax(x::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_log_softmax(x, axis, error) =
    @ccall gc_safe=true library.mf_log_softmax(x::Ptr{mf_tensor}, axis::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_logsumexp(x, axes, count, keepdim, error) =
    @ccall gc_safe=true library.mf_logsumexp(x::Ptr{mf_tensor}, axes::Ptr{Int64}, count::Cint, keepdim::Bool, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_layer_norm(x, gamma, beta, eps, error) =
    @ccall gc_safe=true library.mf_layer_norm(x::Ptr{mf_tensor}, gamma::Ptr{mf_tensor}, beta::Ptr{mf_tensor}, eps::Cdouble, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_rms_norm(x, gamma, eps, error) =
    @ccall gc_safe=true library.mf_rms_norm(x::Ptr{mf_tensor}, gamma::Ptr{mf_tensor}, eps::Cdouble, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_group_norm(x, groups, gamma, beta, eps, error) =
    @ccall gc_safe=true library.mf_group_norm(x::Ptr{mf_tensor}, groups::Int64, gamma::Ptr{mf_tensor}, beta::Ptr{mf_tensor}, eps::Cdouble, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_batch_norm(x, gamma, beta, mean, variance, eps, error) =
    @ccall gc_safe=true library.mf_batch_norm(x::Ptr{mf_tensor}, gamma::Ptr{mf_tensor}, beta::Ptr{mf_tensor}, mean::Ptr{mf_tensor}, variance::Ptr{mf_tensor}, eps::Cdouble, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_linear(x, w, bias, error) =
    @ccall gc_safe=true library.mf_linear(x::Ptr{mf_tensor}, w::Ptr{mf_tensor}, bias::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_embedding(weight, indices, error) =
    @ccall gc_safe=true library.mf_embedding(weight::Ptr{mf_tensor}, indices::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_attention(q, k, v, mask, causal, scale, error) =
    @ccall gc_safe=true library.mf_attention(q::Ptr{mf_tensor}, k::Ptr{mf_tensor}, v::Ptr{mf_tensor}, mask::Ptr{mf_tensor}, causal::Bool, scale::Ptr{Cdouble}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_cross_entropy(logits, labels, error) =
    @ccall gc_safe=true library.mf_cross_entropy(logits::Ptr{mf_tensor}, labels::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_mse(a, b, error) =
    @ccall gc_safe=true library.mf_mse(a::Ptr{mf_tensor}, b::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{mf_tensor}
abstract type mf_function end
mf_trace_begin(context, error) =
    @ccall gc_safe=true library.mf_trace_begin(context::Ptr{mf_context}, error::Ptr{mf_error})::Ptr{mf_function}
mf_trace_exclude(function_, other, error) =
    @ccall gc_safe=true library.mf_trace_exclude(function_::Ptr{mf_function}, other::Ptr{mf_context}, error::Ptr{mf_error})::Bool
mf_trace_wanted(function_, other) =
    @ccall library.mf_trace_wanted(function_::Ptr{mf_function}, other::Ptr{mf_context})::Bool
mf_variable_check(name, min, max, error) =
    @ccall gc_safe=true library.mf_variable_check(name::Cstring, min::Int64, max::Int64, error::Ptr{mf_error})::Bool
mf_trace_variable(function_, name, min, max, size, error) =
    @ccall gc_safe=true library.mf_trace_variable(function_::Ptr{mf_function}, name::Cstring, min::Int64, max::Int64, size::Ptr{Int64}, error::Ptr{mf_error})::Bool
mf_size_is_symbolic(size) =
    @ccall library.mf_size_is_symbolic(size::Int64)::Bool
mf_size_formula(context, a, b, c, size, error) =
    @ccall gc_safe=true library.mf_size_formula(context::Ptr{mf_context}, a::Int64, b::Int64, c::Int64, size::Ptr{Int64}, error::Ptr{mf_error})::Bool
mf_size_text(context, size, text, bytes) =
    @ccall library.mf_size_text(context::Ptr{mf_context}, size::Int64, text::Ptr{Cchar}, bytes::Csize_t)::Cvoid
mf_size_variable(context, size) =
    @ccall library.mf_size_variable(context::Ptr{mf_context}, size::Int64)::Cstring
mf_size_number(context, size, error) =
    @ccall gc_safe=true library.mf_size_number(context::Ptr{mf_context}, size::Int64, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_trace_tensor(function_, example, shape, ndim, name, error) =
    @ccall gc_safe=true library.mf_trace_tensor(function_::Ptr{mf_function}, example::Ptr{mf_tensor}, shape::Ptr{Int64}, ndim::Cint, name::Cstring, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_trace_number(function_, error) =
    @ccall gc_safe=true library.mf_trace_number(function_::Ptr{mf_function}, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_trace_integer(function_, size, name, error) =
    @ccall gc_safe=true library.mf_trace_integer(function_::Ptr{mf_function}, size::Int64, name::Cstring, error::Ptr{mf_error})::Bool
mf_trace_end(function_, results, count, error) =
    @ccall gc_safe=true library.mf_trace_end(function_::Ptr{mf_function}, results::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Bool
mf_function_release(function_) =
    @ccall library.mf_function_release(function_::Ptr{mf_function})::Cvoid
mf_tensor_is_traced(x) =
    @ccall library.mf_tensor_is_traced(x::Ptr{mf_tensor})::Bool
mf_tensor_check_readable(x, error) =
    @ccall gc_safe=true library.mf_tensor_check_readable(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
struct mf_call_arguments
    tensors::Ptr{Ptr{mf_tensor}}
    tensor_count::Int64
    numbers::Ptr{Cdouble}
    number_count::Int64
end
const mf_outcome = Cint
const MF_CALL_FAILED = Cint(0)
const MF_CALLED = Cint(1)
const MF_OTHER_SIGNATURE = Cint(2)
mf_function_result_count(function_) =
    @ccall library.mf_function_result_count(function_::Ptr{mf_function})::Int64
mf_function_match(function_, arguments, error) =
    @ccall gc_safe=true library.mf_function_match(function_::Ptr{mf_function}, arguments::Ptr{mf_call_arguments}, error::Ptr{mf_error})::mf_outcome
mf_function_call(function_, arguments, results, count, error) =
    @ccall gc_safe=true library.mf_function_call(function_::Ptr{mf_function}, arguments::Ptr{mf_call_arguments}, results::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::mf_outcome
mf_function_call_into(function_, arguments, targets, count, error) =
    @ccall gc_safe=true library.mf_function_call_into(function_::Ptr{mf_function}, arguments::Ptr{mf_call_arguments}, targets::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::mf_outcome
abstract type mf_readback end
mf_from_pointer(context, data, bytes, dtype, shape, ndim, error) =
    @ccall gc_safe=true library.mf_from_pointer(context::Ptr{mf_context}, data::Ptr{Cvoid}, bytes::Csize_t, dtype::mf_dtype, shape::Ptr{Int64}, ndim::Cint, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_copy_to(x, data, bytes, rows, error) =
    @ccall gc_safe=true library.mf_copy_to(x::Ptr{mf_tensor}, data::Ptr{Cvoid}, bytes::Csize_t, rows::Ptr{Int64}, error::Ptr{mf_error})::Bool
mf_copy_from(x, data, bytes, rows, error) =
    @ccall gc_safe=true library.mf_copy_from(x::Ptr{mf_tensor}, data::Ptr{Cvoid}, bytes::Csize_t, rows::Ptr{Int64}, error::Ptr{mf_error})::Bool
mf_readback_create(context, error) =
    @ccall gc_safe=true library.mf_readback_create(context::Ptr{mf_context}, error::Ptr{mf_error})::Ptr{mf_readback}
mf_readback_release(readback) =
    @ccall library.mf_readback_release(readback::Ptr{mf_readback})::Cvoid
mf_read_async(x, readback, rows, error) =
    @ccall gc_safe=true library.mf_read_async(x::Ptr{mf_tensor}, readback::Ptr{mf_readback}, rows::Ptr{Int64}, error::Ptr{mf_error})::Bool
mf_readback_ready(readback, ready, error) =
    @ccall gc_safe=true library.mf_readback_ready(readback::Ptr{mf_readback}, ready::Ptr{Bool}, error::Ptr{mf_error})::Bool
mf_readback_wait(readback, error) =
    @ccall gc_safe=true library.mf_readback_wait(readback::Ptr{mf_readback}, error::Ptr{mf_error})::Bool
mf_readback_data(readback) =
    @ccall library.mf_readback_data(readback::Ptr{mf_readback})::Ptr{Cvoid}
mf_readback_bytes(readback) =
    @ccall library.mf_readback_bytes(readback::Ptr{mf_readback})::Csize_t
mf_readback_context(readback) =
    @ccall library.mf_readback_context(readback::Ptr{mf_readback})::Ptr{mf_context}
mf_to_dlpack(x, error) =
    @ccall gc_safe=true library.mf_to_dlpack(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{Cvoid}
mf_to_dlpack_legacy(x, error) =
    @ccall gc_safe=true library.mf_to_dlpack_legacy(x::Ptr{mf_tensor}, error::Ptr{mf_error})::Ptr{Cvoid}
mf_from_dlpack(context, managed, copy, error) =
    @ccall gc_safe=true library.mf_from_dlpack(context::Ptr{mf_context}, managed::Ptr{Cvoid}, copy::Bool, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_from_dlpack_legacy(context, managed, copy, error) =
    @ccall gc_safe=true library.mf_from_dlpack_legacy(context::Ptr{mf_context}, managed::Ptr{Cvoid}, copy::Bool, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_dlpack_device(managed, is_legacy, name, bytes, error) =
    @ccall gc_safe=true library.mf_dlpack_device(managed::Ptr{Cvoid}, is_legacy::Bool, name::Ptr{Cchar}, bytes::Csize_t, error::Ptr{mf_error})::Bool
mf_tensor_is_shared(x) =
    @ccall library.mf_tensor_is_shared(x::Ptr{mf_tensor})::Bool
mf_load(context, path, dtype, error) =
    @ccall gc_safe=true library.mf_load(context::Ptr{mf_context}, path::Cstring, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_save(path, x, error) =
    @ccall gc_safe=true library.mf_save(path::Cstring, x::Ptr{mf_tensor}, error::Ptr{mf_error})::Bool
mf_path_takes_names(path) =
    @ccall library.mf_path_takes_names(path::Cstring)::Bool
mf_save_named(path, names, tensors, count, error) =
    @ccall gc_safe=true library.mf_save_named(path::Cstring, names::Ptr{Cstring}, tensors::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Bool
mf_save_compressed(path, names, tensors, count, error) =
    @ccall gc_safe=true library.mf_save_compressed(path::Cstring, names::Ptr{Cstring}, tensors::Ptr{Ptr{mf_tensor}}, count::Int64, error::Ptr{mf_error})::Bool
mf_file_open(path, error) =
    @ccall gc_safe=true library.mf_file_open(path::Cstring, error::Ptr{mf_error})::Ptr{mf_file}
mf_file_close(file) =
    @ccall library.mf_file_close(file::Ptr{mf_file})::Cvoid
mf_file_has_names(file) =
    @ccall library.mf_file_has_names(file::Ptr{mf_file})::Bool
mf_file_count(file) =
    @ccall library.mf_file_count(file::Ptr{mf_file})::Int64
mf_file_name(file, position) =
    @ccall library.mf_file_name(file::Ptr{mf_file}, position::Int64)::Cstring
mf_file_read(context, file, position, dtype, error) =
    @ccall gc_safe=true library.mf_file_read(context::Ptr{mf_context}, file::Ptr{mf_file}, position::Int64, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
const mf_csv_header = Cint
const MF_CSV_DETECT_HEADER = Cint(0)
const MF_CSV_HEADER = Cint(1)
const MF_CSV_NO_HEADER = Cint(2)
struct mf_csv_column
    name::Cstring
    index::Int64
end
struct mf_csv_options
    header::mf_csv_header
    delimiter::Cchar
    decimal::Cchar
    skip::Int64
    columns::Ptr{mf_csv_column}
    column_count::Int64
end
mf_path_is_csv(path) =
    @ccall library.mf_path_is_csv(path::Cstring)::Bool
mf_file_read_csv(context, file, options, dtype, error) =
    @ccall gc_safe=true library.mf_file_read_csv(context::Ptr{mf_context}, file::Ptr{mf_file}, options::Ptr{mf_csv_options}, dtype::mf_dtype, error::Ptr{mf_error})::Ptr{mf_tensor}
mf_file_column(file, position) =
    @ccall library.mf_file_column(file::Ptr{mf_file}, position::Int64)::Cstring
mf_save_csv(path, x, columns, count, delimiter, error) =
    @ccall gc_safe=true library.mf_save_csv(path::Cstring, x::Ptr{mf_tensor}, columns::Ptr{Cstring}, count::Int64, delimiter::Cchar, error::Ptr{mf_error})::Bool
mf_save_bytes(path, data, bytes, error) =
    @ccall gc_safe=true library.mf_save_bytes(path::Cstring, data::Ptr{Cvoid}, bytes::Csize_t, error::Ptr{mf_error})::Bool
mf_terminal_size(descriptor, columns, rows) =
    @ccall library.mf_terminal_size(descriptor::Cint, columns::Ptr{Cint}, rows::Ptr{Cint})::Bool
luaopen_moonfuse(state) =
    @ccall library.luaopen_moonfuse(state::Ptr{Cvoid})::Cint
mf_lua_monitor(state) =
    @ccall library.mf_lua_monitor(state::Ptr{Cvoid})::Ptr{mf_monitor}

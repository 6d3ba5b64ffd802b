# Element types, and the dtypes that C knows them by.

const DTYPES = IdDict{DataType,C.mf_dtype}(
    Bool => C.MF_BOOL, UInt8 => C.MF_U8, UInt16 => C.MF_U16, UInt32 => C.MF_U32, UInt64 => C.MF_U64,
    Int8 => C.MF_I8, Int16 => C.MF_I16, Int32 => C.MF_I32, Int64 => C.MF_I64, Float16 => C.MF_F16,
    BFloat16 => C.MF_BF16, Float32 => C.MF_F32, Float64 => C.MF_F64, ComplexF32 => C.MF_C64, ComplexF64 => C.MF_C128)

const ELEMENT_TYPES = sort!(collect(keys(DTYPES)); by=T -> DTYPES[T])

const Element = Union{ELEMENT_TYPES...}

element_type(dtype::C.mf_dtype)::DataType = ELEMENT_TYPES[dtype+1]

function dtype(T::Type)::C.mf_dtype
    haskey(DTYPES, T) && return DTYPES[T]
    expected = "Bool, an integer or a float of up to 64 bits, ComplexF32 or ComplexF64"
    fail(:TYPE_MISMATCH, "an MFArray holds $expected, not $T", :operand => "eltype", :expected => expected,
         :actual => string(T))
end

dtype(::Nothing)::C.mf_dtype = C.MF_DEFAULT_DTYPE

"""
The type that Base's `f` gives for arguments of these types. Asking Base is what keeps promotion Julia's. BFloat16 has
no arithmetic there, and promotes as Float16 does.
"""
function result_type(f, samples...)::DataType
    has_bfloat = any(sample -> sample === BFloat16, samples)
    T = typeof(f((sample isa Type ? one(sample === BFloat16 ? Float16 : sample) : sample for sample in samples)...))
    return !has_bfloat || T !== Float16 ? T : any(sample -> sample === Float16, samples) ? Float32 : BFloat16
end

common_type(A::Type, B::Type)::DataType = result_type(first ∘ promote, A, B)

float_type(T::Type)::DataType = T <: Integer ? Float64 : T

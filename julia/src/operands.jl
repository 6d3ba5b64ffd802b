# Turning arguments into tensors. The host's numbers and arrays are copied to the device of the arrays beside them.

const DevicePart = Union{AnyMFArray,Traced}

"The context of the first array or traced number in `x`. Every call asks, and these tests are quicker than dispatch."
function owner(x)::Union{Context,Nothing}
    x isa MFArray && return x.storage.context
    x isa Traced && return (t = x.value; t isa Tensor ? t.context : nothing)
    x isa Number && return is_traced_pair(x) ? owner(reim(x)) : nothing
    x isa Broadcasted && return owner(x.args)
    x isa Base.RefValue && return owner(x[])
    if x isa Tuple || (x isa Array && !isbitstype(eltype(x)))
        for i in 1:length(x)::Int
            context = owner(x isa Tuple ? getfield(x, i) : x[i])
            context === nothing || return context
        end
    end
    return x isa AbstractArray && parent(x) !== x ? owner(parent(x)) : nothing
end

"That of the first operand which has one, else the current one."
function context_of(operands...)::Context
    context = owner(operands)
    return context === nothing ? resolve_device(nothing) : context
end

# C has this check too, but may only be shown tensors whose context is locked.
local_tensor(context::Context, t::Tensor)::Tensor = t.context === context ? t : refuse_context(context, t.context)

function tensor(context::Context, x::AnyMFArray)::Tensor
    local_tensor(context, (x isa MFArray ? x : parent(x)).storage)
    return tensor(unwrapped(x))
end

tensor(context::Context, x::Traced)::Tensor =
    x.value isa Tensor ? local_tensor(context, x.value) : tensor(context, x.value)
tensor(context::Context, x::Complex{<:TracedReal})::Tensor = tensor(context, complex(real(x), imag(x)))
tensor(context::Context, x::Number)::Tensor =
    constant(context, x, x isa Union{Element,Integer} ? typeof(x) : typeof(float(x)))
tensor(context::Context, n::Size)::Tensor = cast_exactly(size_number(context, n), Int)
tensor(context::Context, range::SizeRange)::Tensor = counting(context, raw(range.from), raw(range.to), range.step)
tensor(::Context, x) = reject("an operand", x, "an array or a number")

function tensor(context::Context, range::OrdinalRange{Int,Int})::Tensor
    return counting(context, first(range), last(range), step(range))
end

function tensor(context::Context, x::Diagonal{<:Any,<:MFVector})::Tensor
    return diagonal_matrix(tensor(context, parent(x)), 0)
end

function tensor(context::Context, x::AbstractArray)::Tensor
    parent(x) !== x && owner(x) !== nothing && return rewrapped(context, x)
    Base.require_one_based_indexing(x)
    owner(x) === nothing || return reshaped(stacked(promoted(context, x), 1), Int[size(x)...])
    T = isconcretetype(eltype(x)) || isempty(x) ? eltype(x) : mapreduce(typeof, promote_type, x)
    dtype(T)
    return upload(context, convert(Array{T}, x))
end

# Generic code can put these around an array without asking it.
rewrapped(context::Context, x::SubArray)::Tensor = tensor(context, view(parent(x), parentindices(x)...))
rewrapped(context::Context, x::Base.ReshapedArray)::Tensor = reshaped(tensor(context, parent(x)), Int[size(x)...])
rewrapped(context::Context, x::PermutedDimsArray)::Tensor =
    permuted(tensor(context, parent(x)), Int[typeof(x).parameters[3]...])
rewrapped(context::Context, x::LinearAlgebra.UpperTriangular)::Tensor = tensor(context, LinearAlgebra.triu(parent(x)))
rewrapped(context::Context, x::LinearAlgebra.LowerTriangular)::Tensor = tensor(context, LinearAlgebra.tril(parent(x)))

function rewrapped(context::Context, x::Union{LinearAlgebra.Symmetric,LinearAlgebra.Hermitian})::Tensor
    half, is_hermitian = parent(x), x isa LinearAlgebra.Hermitian
    beside = x.uplo == 'U' ? LinearAlgebra.triu(half, 1) : LinearAlgebra.tril(half, -1)
    diagonal = LinearAlgebra.diagm(is_hermitian ? real(LinearAlgebra.diag(half)) : LinearAlgebra.diag(half))
    return tensor(context, convert.(eltype(x), beside .+ (is_hermitian ? beside' : transpose(beside)) .+ diagonal))
end

rewrapped(::Context, x::AbstractArray) =
    unsupported("$(nameof(typeof(x))) cannot wrap an MFArray; copy it with Array(x)")

size_number(context::Context, n::Size)::Tensor = @tensor context mf_size_number(context, raw(n))

"For an argument that may be left out."
optional(context::Context, x)::Ptr{C.mf_tensor} = x === nothing ? C_NULL : address(tensor(context, x))

"`x` converted as `convert` would."
function tensor(context::Context, x, T::Type)::Tensor
    return x isa Number && !is_traced(x) ? constant(context, x, T) : cast_exactly(tensor(context, x), T)
end

"Base's own formulas make these."
is_traced_pair(x)::Bool = x isa Complex && x.re isa TracedReal

is_traced(x)::Bool = x isa Traced || x isa Size || is_traced_pair(x)

"The operands, in the type to which Base promotes them."
function promoted(context::Context, operands)::Vector{Tensor}
    tensors = Tensor[tensor(context, x) for x in operands]
    T = foldl(common_type, DataType[eltype(t) for t in tensors])
    return Tensor[cast(t, T) for t in tensors]
end

floating(t::Tensor)::Tensor = cast(t, float_type(eltype(t)))

"Calls an elementwise `f` on whole tensors."
function mapped(op, f, tensors::Tensor...)::Tensor
    f === identity && return tensors[1]
    context = tensors[1].context
    return expanded(call_elementwise(context, op, f, Any[lift(t) for t in tensors]), shape(tensors[1]))
end

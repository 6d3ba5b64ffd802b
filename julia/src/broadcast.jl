# Dot broadcasts. Each function is called once, with traced numbers, so a whole expression becomes one lazy graph. C
# aligns its last axes, which are Julia's first, and checks the shapes.

struct MFStyle{N} <: Broadcast.AbstractArrayStyle{N} end

MFStyle{M}(::Val{N}) where {M,N} = MFStyle{N}()

@specialize

Base.BroadcastStyle(::Type{<:MFArray{<:Any,N}}) where {N} = MFStyle{N}()
Base.BroadcastStyle(::Type{<:Wrapped}) = MFStyle{2}()
Base.BroadcastStyle(::Type{<:Traced}) = MFStyle{0}()
Base.BroadcastStyle(::Type{SizeRange}) = MFStyle{1}()
Base.BroadcastStyle(::MFStyle{N}, ::LinearAlgebra.StructuredMatrixStyle) where {N} = MFStyle{max(N, 2)}()
Base.BroadcastStyle(::MFStyle{0}, ::Broadcast.Style{Tuple}) = Broadcast.Style{Tuple}()

function Base.copy(bc::Broadcasted{MFStyle{N}}) where {N}
    N == 0 && return broadcast_scalar(bc)
    T = Broadcast.combine_eltypes(bc.f, bc.args)
    return isconcretetype(T) && T <: Element ? broadcast_array(bc, T)::MFArray{T,N} : broadcast_array(bc, nothing)
end

@nospecialize

Broadcast.instantiate(bc::Broadcasted{<:MFStyle}) = bc

# Base's `.&&` and `.||` branch.
const DeviceOperand = Union{DevicePart,Broadcasted{<:MFStyle}}

for (Lazy, f) in ((Broadcast.AndAnd, &), (Broadcast.OrOr, |)),
    (A, B) in ((DeviceOperand, Any), (DeviceOperand, Broadcasted), (Any, DevicePart),
               (Any, Broadcasted{<:MFStyle}), (DeviceOperand, DevicePart),
               (DeviceOperand, Broadcasted{<:MFStyle}))

    @eval Broadcast.broadcasted(::$Lazy, a::$A, b::$B) = Broadcast.broadcasted($f, a, b)
end

"A call in a broadcast, whose arguments are calls, traced numbers and other values."
struct Call
    f::Any
    arguments::Vector{Any}
end

"Gives the expression with tensors in place of arrays, and lists their shapes."
function lower(context::Context, x, shapes::Vector{Vector{Int}})
    if x isa Broadcasted
        # What involves only the host's arrays is left to Base, which can run any function.
        x isa Broadcasted{<:Union{MFStyle,Broadcast.DefaultArrayStyle{0}}} || owner(x) !== nothing ||
            return lower(context, Broadcast.materialize(x), shapes)
        return Call(x.f, Any[lower(context, argument, shapes) for argument in x.args])
    end
    x isa Ref && return x[]
    x isa Tuple{Any} && return x[1]
    x isa Size && return lift(tensor(context, x))
    x isa Union{AbstractArray,Tuple} || return x
    x isa Array{<:Any,0} && return x[]
    t = tensor(context, x isa Tuple ? collect(x) : x)
    push!(shapes, shape(t))
    return lift(t)
end

"Found by C, from arrays that are never computed."
function common_shape(context::Context, shapes::Vector{Vector{Int}})::Vector{Int}
    common = isempty(shapes) ? Int[] : shapes[1]
    for sizes in shapes
        sizes == common && continue
        common = shape(binary(C.MF_BIT_OR, constant(context, false, Bool, common),
                              constant(context, false, Bool, sizes)))
    end
    return common
end

function run_call(context::Context, call::Call, sizes::Vector{Int})
    arguments = Any[x isa Call ? run_call(context, x, sizes) : x for x in call.arguments]
    if call.f in (Base.rand, Base.randn) && length(arguments) <= 1 && all(x -> x isa Type, arguments)
        return lift((call.f === Base.rand ? uniform : normal)(context, get(arguments, 1, Float64), sizes))
    end
    call.f === (===) && return are_identical(arguments...)
    call.f === (!==) && return !are_identical(arguments...)
    return call.f(arguments...)
end

"`===` takes no methods, and would compare the stand-ins."
function are_identical(a, b)::Real
    return a isa Number && b isa Number && number_type(a) === number_type(b) ? isequal(a, b) : a === b
end

"The result of a function of traced elements."
function call_elementwise(context::Context, op, f, arguments::Vector{Any})::Tensor
    generator = copy(Random.default_rng())
    result = call_traced(op, f, arguments)
    generator == Random.default_rng() ||
        unsupported("the function is called once for all the elements, so it cannot draw random numbers; " *
                    "write rand.() or pass Moonfuse.rand(size(x)) to it")
    result isa Number || unsupported("the function must give a number for each element, not a $(typeof(result))")
    return tensor(context, result)
end

"The value of a broadcast, as it would be written to an array of the shape `target`."
function broadcast_tensor(context::Context, bc::Broadcasted, target::Union{Vector{Int},Nothing})::Tensor
    shapes = Vector{Int}[]
    call = Call(bc.f, Any[lower(context, argument, shapes) for argument in bc.args])
    sizes = common_shape(context, shapes)
    result = call_elementwise(context, :broadcast, run_call, Any[context, call, something(target, sizes)])
    return expanded(result, common_shape(context, [sizes, shape(result)]))
end

Base.@nospecializeinfer function broadcast_array(bc::Broadcasted, T::Union{Type,Nothing})::MFArray
    context = context_of(bc)
    return @operation :broadcast context begin
        t = broadcast_tensor(context, bc, nothing)
        array(T === nothing ? t : cast(t, T))
    end
end

Base.@nospecializeinfer function broadcast_scalar(bc::Broadcasted)
    context = context_of(bc)
    return @operation :broadcast context scalar(broadcast_tensor(context, bc, nothing))
end

Base.@nospecializeinfer function broadcast_into(target::AbstractArray, bc::Broadcasted)::Nothing
    context = context_of(target, bc)
    @operation :broadcast context if target isa AnyMFArray
        x = unwrapped(target)
        overwrite(x, broadcast_tensor(context, bc, x.sizes))
    else
        sizes = Int[size(target)...]
        copyto!(target, download(expanded(broadcast_tensor(context, bc, sizes), sizes)))
    end
    return nothing
end

Broadcast.materialize!(::MFStyle, target::AbstractArray, bc::Broadcasted) = (broadcast_into(target, bc); target)
Broadcast.materialize!(target::AnyMFArray, x::Union{AbstractArray,Number}) =
    Broadcast.materialize!(target, Broadcasted(identity, (x,)))
Base.copyto!(target::AbstractArray, bc::Broadcasted{<:MFStyle}) = (broadcast_into(target, bc); target)
Base.copyto!(target::AbstractArray, bc::Broadcasted{MFStyle{0}}) = (broadcast_into(target, bc); target)

Base.similar(bc::Broadcasted{<:MFStyle}, T::Type) = zeros(T, size(bc); device=context_of(bc))

# Base would put a result of rank 0 in an array by writing to its one element.
Broadcast.broadcast_preserving_zero_d(f, x::MFArray{<:Any,0}) = broadcast_array(Broadcasted(f, (x,)), nothing)

"The tensors of arrays that must have one shape, apart from axes of size 1 at the end."
function same_shaped(context::Context, arrays)::Vector{Tensor}
    tensors = Tensor[tensor(context, x) for x in arrays]
    rank = maximum(ndims, tensors)
    for t in tensors
        shape(padded(t, rank)) == shape(padded(tensors[1], rank)) || refuse_shape("operand", shape(tensors[1]), t)
    end
    return Tensor[padded(t, rank) for t in tensors]
end

function refuse_shape(operand::String, expected::Vector{Int}, t::Tensor)
    wanted, actual = (Any[integer_field(t.context.pointer, n) for n in sizes] for sizes in (expected, shape(t)))
    fail(:SHAPE_MISMATCH, "$operand must have shape $(shape_text(wanted)), not $(shape_text(actual))",
         :operand => operand, :expected => (wanted...,), :actual => (actual...,))
end

function map_arrays(op::Symbol, f, arrays...)::MFArray
    context = context_of(arrays...)
    return @operation op context array(mapped(op, f, same_shaped(context, arrays)...))
end

"Arrays of the host for which neither Base nor LinearAlgebra has methods of its own beside any other array."
const HostArray = Union{Array,BitArray,SubArray{<:Any,<:Any,<:Array},Adjoint{<:Any,<:Array},Transpose{<:Any,<:Array},
                        AbstractRange}

for f in (:+, :-), (A, B) in ((MFArray, AbstractArray), (AbstractArray, MFArray), (MFArray, MFArray))
    @eval Base.$f(a::$A, b::$B) = map_arrays($(QuoteNode(f)), $f, a, b)
end

Base.map(f, x::MFArray) = map_arrays(:map, f, x)
Base.map(f, x::MFArray, y::AbstractArray, others::AbstractArray...) = map_arrays(:map, f, x, y, others...)
Base.map(f, x::HostArray, y::MFArray, others::AbstractArray...) = map_arrays(:map, f, x, y, others...)

for Sources in ((), (AbstractArray,), (AbstractArray, AbstractArray),
                (AbstractArray, AbstractArray, Vararg{AbstractArray}))
    names = [Symbol(:x, i) for i in eachindex(Sources)]
    parameters = [:($name::$Source) for (name, Source) in zip(names, Sources)]
    sources = isempty(names) ? [:target] : length(names) == 3 ? [:x1, :x2, :(x3...)] : names
    @eval Base.map!(f, target::MFArray, $(parameters...)) = copyto!(target, map_arrays(:map!, f, $(sources...)))
end

Base.clamp!(x::MFArray, low, high) = x .= clamp.(x, low, high)
Base.conj!(x::MFArray{<:Complex}) = x .= conj.(x)
Base.float(x::MFArray) = eltype(x) <: Integer ? float.(x) : x
Base.complex(x::MFArray) = eltype(x) <: Complex ? x : complex.(x)

function replacement(x::Number, pairs::Pair...)::Number
    return foldr(((old, new), rest) -> ifelse(isequal(x, old), new, rest), pairs; init=x)
end

Base.replace(x::MFArray, pairs::Pair...) = map_arrays(:replace, element -> replacement(element, pairs...), x)
Base.replace(f::Base.Callable, x::MFArray) = map_arrays(:replace, f, x)
Base.replace!(f::Base.Callable, x::MFArray) = copyto!(x, replace(f, x))
Base.replace!(x::MFArray, pairs::Pair...) = copyto!(x, replace(x, pairs...))
